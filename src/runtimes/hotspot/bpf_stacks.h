#pragma once

// A virtual thread that waits has its frames moved to chunks in the Java heap. When it goes on, it gets only the top
// few back, so the rest of its stack must be copied from the chunks, and now: the next wait overwrites them.

#include "../bpf_support.h"
#include "bpf_record.h"

/// Java code keeps its JavaThread in this register, by perf's slot numbers.
#if defined(__TARGET_ARCH_x86)
enum { HOTSPOT_THREAD_SLOT = 23 };  // r15
#else
enum { HOTSPOT_THREAD_SLOT = 28 };  // x28
#endif

enum {
  HOTSPOT_LARGEST_STACK = 8 << 20,
  /// The return address and the frame pointer of a chunk's top frame lie below its sp.
  HOTSPOT_LINK_BYTES = 16,
};

static __always_inline __u64 hotspot_int(__u64 address) {
  __u32 value = 0;
  bpf_probe_read_user(&value, sizeof value, (void*)address);
  return value;
}

static __always_inline __u64 hotspot_reference(const struct hotspot_continuations* vm, __u64 address) {
  if (vm->oop_bytes == 8) return user_word(address);
  const __u64 narrow = hotspot_int(address);
  return narrow != 0 ? vm->oop_base + (narrow << (vm->oop_shift & 7)) : 0;
}

/// Zero unless `thread` leads to a place on this task's stack.
static __always_inline __u64 hotspot_entry(const struct hotspot_continuations* vm, __u64 thread, __u64 sp) {
  __u64 entry = 0;
  return read_user_object(&entry, sizeof entry, thread + vm->thread_entry) && entry - sp < HOTSPOT_LARGEST_STACK ? entry
                                                                                                                 : 0;
}

/// ContinuationEntry::_cont follows the pointer to the parent entry, which is the first word or the second, by the
/// build. A parent is null or further up the stack.
static __always_inline __u64 hotspot_continuation(__u64 entry) {
  const __u64 second = user_word(entry + 8);
  return second == 0 || second - entry < HOTSPOT_LARGEST_STACK ? user_word(entry + 16) : second;
}

static __always_inline int hotspot_find_stacks(const struct runtime_task* task, struct runtime_stacks* stacks) {
  if (!task->vm || task->vm->tag != HOTSPOT_TAG) return 0;
  const struct hotspot_continuations* vm = (const void*)task->vm->words;
  // Native code uses the register for itself, so the thread is remembered from the samples in Java code.
  __u64 entry = hotspot_entry(vm, *task->thread_memo, task->sp);
  if (entry == 0) {
    entry = hotspot_entry(vm, task->registers[HOTSPOT_THREAD_SLOT], task->sp);
    if (entry == 0) return 1;
  }
  if (hotspot_entry(vm, task->registers[HOTSPOT_THREAD_SLOT], task->sp) == entry) {
    *task->thread_memo = task->registers[HOTSPOT_THREAD_SLOT];
  }
  stacks->record_tag = HOTSPOT_TAG;
  stacks->record[HOTSPOT_ENTRY] = entry;

  __u64 chunk = hotspot_reference(vm, hotspot_continuation(entry) + vm->tail);
#ifdef __bpf__
#pragma unroll
#endif
  for (int index = 0; index < HOTSPOT_CHUNKS; ++index) {
    __u64 top = 0, bottom = 0;
    if (chunk != 0) {
      const __u64 stack = chunk + vm->chunk_stack;
      const __u64 end = stack + 8 * hotspot_int(chunk + vm->chunk_size);
      const __u64 words = hotspot_int(chunk + vm->chunk_bottom);
      top = stack + 8 * hotspot_int(chunk + vm->chunk_sp);
      bottom = vm->is_bottom_from_end ? end - 8 * words : stack + 8 * words;
      if (top < bottom && bottom <= end) add_region(stacks, top - HOTSPOT_LINK_BYTES, end);
      chunk = hotspot_reference(vm, chunk + vm->chunk_parent);
    }
    stacks->record[HOTSPOT_FIRST_CHUNK + 2 * index] = top;
    stacks->record[HOTSPOT_FIRST_CHUNK + 2 * index + 1] = bottom;
  }
  return 1;
}
