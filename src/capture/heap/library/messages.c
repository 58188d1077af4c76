// A sample has the registers and the stack as they were at the call, so the recorder unwinds from the allocator's
// caller, and meets no frame of this library.

#include "messages.h"

#include "lanes.h"
#include "script_frames.h"

enum {
  PROBE_BYTES = 4096,
  /// How much is copied of a stack whose end is not known, such as a coroutine's.
  UNKNOWN_STACK_BYTES = 64 << 10,
  /// No thread's stack is taken to be larger.
  LARGEST_STACK_BYTES = 1 << 30,
};

/// The call instruction that a return address follows.
static uint64_t call_before(uint64_t return_address) {
#if defined(__aarch64__)
  return return_address - 4;
#else
  // The shortest is tried first, so that a wrong match still lies inside the call.
  for (unsigned size = 2; size <= 7; ++size) {
    const uint8_t* code = (const uint8_t*)(return_address - size);
    if (size == 5 ? code[0] == 0xe8 : code[0] == 0xff && (code[1] & 0x38) == 0x10) return return_address - size;
  }
  return return_address - 1;
#endif
}

static void take_registers(const struct call* call, uint64_t* registers) {
  unsigned preserved = 0;
  for (unsigned slot = 0; slot <= HEAP_PC_SLOT || HEAP_REGISTER_SLOTS >> slot != 0; ++slot) {
    if ((HEAP_REGISTER_SLOTS >> slot & 1) == 0) continue;
    *registers++ = slot == HEAP_SP_SLOT   ? (uint64_t)(call + 1)
                   : slot == HEAP_PC_SLOT ? call_before(call->return_address)
                                          : call->preserved[preserved++];
  }
}

struct stack_extent {
  uint64_t bytes;
  /// Otherwise a page of it may be unmapped, now or in a moment.
  int is_own;
};

static int is_mapped_between(uint64_t start, uint64_t end) {
  for (uint64_t page = start / PROBE_BYTES * PROBE_BYTES + PROBE_BYTES; page < end; page += PROBE_BYTES) {
    if (!is_readable(page)) return 0;
  }
  return 1;
}

/// A thread library keeps a thread's own data, at which the thread pointer points, above its stack.
static struct stack_extent live_stack(struct thread* thread, uint64_t sp, uint64_t most_bytes, int is_first_thread) {
  const uint64_t pointer = thread_pointer();
  const int is_main = program.main_stack_end - sp < smaller(pointer - sp, LARGEST_STACK_BYTES);
  const uint64_t end = is_main ? program.main_stack_end : pointer;
  const struct stack_extent unknown = {smaller(UNKNOWN_STACK_BYTES, most_bytes), 0};
  if (end - sp > LARGEST_STACK_BYTES) return unknown;
  const uint64_t bytes = smaller(end - sp, most_bytes) / 8 * 8;
  // The first thread's data lies among other mappings, unless another thread has forked it.
  if (is_first_thread && !is_main) return (struct stack_extent){bytes, 0};

  const uint64_t known_start = thread->stack_end == end ? thread->stack_start : end;
  if (!is_mapped_between(sp, smaller(known_start, sp + bytes))) return unknown;
  // A fiber's stack can have other mappings above it, which only a guard page parts from the thread's own.
  if (sp + bytes + 8 <= known_start) return (struct stack_extent){bytes, 0};
  if (sp < known_start) {
    thread->stack_start = sp;
    thread->stack_end = end;
  }
  return (struct stack_extent){bytes, 1};
}

static uint64_t copy_stack(uint8_t* to, uint64_t sp, struct stack_extent stack, uint32_t tid) {
  if (!stack.is_own) {
    const struct memory_range local = {(uint64_t)to, stack.bytes};
    const struct memory_range remote = {sp, stack.bytes};
    const long copied = system_call6(__NR_process_vm_readv, tid, (long)&local, 1, (long)&remote, 1, 0);
    if (copied >= 0) return (uint64_t)copied / 8 * 8;
    stack.bytes = smaller(stack.bytes, -sp % PROBE_BYTES);
  }
  memcpy(to, (const void*)sp, stack.bytes);
  return stack.bytes;
}

uint64_t send_sample(struct thread* thread, const struct call* call, enum heap_message_kind kind,
                     struct memory_range range, struct memory_range old_range) {
  struct heap_ring* ring = live_ring();
  if (ring == NULL) return 0;
  const uint64_t sp = (uint64_t)(call + 1);
  const uint64_t most_stack_bytes = smaller(ring->most_stack_bytes, HEAP_MOST_STACK_BYTES) / 8 * 8;
  const int is_on_main_stack = program.main_stack_end - sp < HEAP_MOST_STACK_BYTES;
  const struct stack_extent stack =
      live_stack(thread, sp, most_stack_bytes, is_on_main_stack || thread_id() == system_call(__NR_getpid, 0, 0, 0));
  const int has_frames = learn_interpreter(ring);
  const uint64_t head_bytes = sizeof(struct heap_message) + sizeof(struct heap_sample);

  struct draft draft;
  if (!begin_message(&draft, kind, head_bytes + stack.bytes + (has_frames ? HEAP_MOST_FRAMES_BYTES : 0))) {
    ADD(ring->lost_samples, 1);
    return 0;
  }
  const uint64_t id = ADD(ring->last_id, 1);
  draft.message->id = id;
  draft.message->address = range.address;
  draft.message->bytes = range.bytes;
  struct heap_sample* sample = (struct heap_sample*)(draft.message + 1);
  uint8_t* bytes = (uint8_t*)(sample + 1);
  take_registers(call, sample->registers);
  const uint64_t stack_bytes = copy_stack(bytes, sp, stack, draft.message->tid);
  const uint64_t frames_bytes =
      has_frames ? write_script_frames(draft.lane, sample->registers, bytes + stack_bytes) : 0;
  sample->program = program.id;
  sample->old_address = old_range.address;
  sample->old_bytes = old_range.bytes;
  sample->stack_bytes = (uint32_t)stack_bytes;
  sample->frames_bytes = (uint32_t)frames_bytes;
  publish_message(&draft, head_bytes + stack_bytes + frames_bytes);
  return id;
}

/// The recorder then calls no block up to this id a leak.
static void note_lost_release(struct heap_ring* ring, uint64_t id) {
  for (uint64_t known; (known = LOAD(ring->lost_release_id)) < id;) SWAP_IF(ring->lost_release_id, known, id);
}

void send_release(uint64_t id) {
  struct draft draft;
  if (begin_message(&draft, HEAP_RELEASE, sizeof *draft.message)) {
    draft.message->id = id;
    publish_message(&draft, sizeof *draft.message);
  } else if (draft.ring != NULL) {
    note_lost_release(draft.ring, id);
  }
}

void send_unmap(struct memory_range range) {
  struct draft draft;
  if (begin_message(&draft, HEAP_UNMAP, sizeof *draft.message)) {
    draft.message->address = range.address;
    draft.message->bytes = range.bytes;
    publish_message(&draft, sizeof *draft.message);
  } else if (draft.ring != NULL) {
    note_lost_release(draft.ring, LOAD(draft.ring->last_id));
  }
}
