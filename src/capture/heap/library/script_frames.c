// Runs an interpreter's frame walker on the thread that allocates, whose frames cannot change meanwhile.

#include "script_frames.h"

enum { PAGE_SHIFT = 12, KNOWN_PAGES = 256 };

struct walk_host {
  uint8_t* to;
  uint64_t written;
  /// The numbers of pages that this walk has found readable.
  uint64_t pages[KNOWN_PAGES];
};

/// A walker follows pointers that it has only guessed, so each page is tried first.
static int read_own_memory(struct walk_host* host, void* to, uint64_t size, uint64_t address) {
  for (uint64_t page = address >> PAGE_SHIFT; page <= (address + size - 1) >> PAGE_SHIFT || address + size < address;
       ++page) {
    if (page != 0 && host->pages[page % KNOWN_PAGES] == page) continue;
    if (!is_readable((page << PAGE_SHIFT))) {
      memset(to, 0, size);
      return 0;
    }
    host->pages[page % KNOWN_PAGES] = page;
  }
  memcpy(to, (const void*)address, size);
  return 1;
}

#ifndef __always_inline
#define __always_inline inline
#endif
#define read_target(walk, to, size, address) read_own_memory((walk)->host, to, size, address)

#include "runtimes/interpreters/bpf_walkers.h"

static __always_inline int send_record(void* context, struct record_writer* writer, __u64 size) {
  struct walk_host* host = context;
  if (host->written + size > HEAP_MOST_FRAMES_BYTES) return 0;
  memcpy(host->to + host->written, writer->bytes, size);
  host->written += size;
  return 1;
}

/// Too large for the stack of a coroutine. Only the thread that holds a lane uses that lane's.
static struct {
  struct walk_host host;
  struct record_writer writer;
} walks[HEAP_LANES];

int learn_interpreter(const struct heap_ring* ring) {
  for (unsigned index = 0; !LOAD(program.has_interpreter) && index < HEAP_INTERPRETERS; ++index) {
    const struct heap_interpreter* entry = &ring->interpreters[index];
    if (program.id == 0 || LOAD(entry->program) != program.id) continue;
    const struct interpreter description = entry->description;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (LOAD(entry->program) != program.id) continue;
    program.interpreter = description;
    STORE(program.has_interpreter, 1);
  }
  return LOAD(program.has_interpreter);
}

uint64_t write_script_frames(unsigned lane, const uint64_t* registers, uint8_t* to) {
  struct walk_host* host = &walks[lane].host;
  struct record_writer* writer = &walks[lane].writer;
  *host = (struct walk_host){.to = to};
  struct frame_walk* walk = &writer->walk;
  for (unsigned slot = 0; slot < WALK_REGISTER_SLOTS; ++slot) {
    walk->registers[slot] = (HEAP_REGISTER_SLOTS >> slot & 1) != 0 ? *registers++ : 0;
  }
  walk->interpreter = program.interpreter;
  walk->thread_pointer = thread_pointer();
  walk->sp = walk->registers[HEAP_SP_SLOT];
  walk->host = host;
  begin_record(writer);
  for (int turn = 0; turn < WALK_MOST_TURNS && !take_turn(host, writer); ++turn) continue;
  return host->written;
}
