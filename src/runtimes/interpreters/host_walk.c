#include "host_walk.h"

#ifndef __always_inline
#define __always_inline inline
#endif
#define read_target(walk, to, size, address) \
  ((struct host_thread*)(walk)->host)->read(((struct host_thread*)(walk)->host)->context, to, size, address)

#include "bpf_walkers.h"

static __always_inline int send_record(void* context, struct record_writer* writer, __u64 size) {
  const struct host_thread* thread = context;
  thread->append(thread->context, writer->bytes, size);
  return 1;
}

void regprof_walk_frames(const struct interpreter* interpreter, struct host_thread* thread) {
  struct record_writer writer = {
      .walk = {
          .interpreter = *interpreter, .thread_pointer = thread->thread_pointer, .sp = thread->sp, .host = thread}};
  for (size_t slot = 0; slot < thread->register_count && slot < WALK_REGISTER_SLOTS; ++slot) {
    writer.walk.registers[slot] = thread->registers[slot];
  }
  begin_record(&writer);
  for (int turn = 0; turn < WALK_MOST_TURNS && !take_turn(thread, &writer); ++turn) continue;
}
