#pragma once

// What a runtime's part of the BPF capture works with. This is C: capture/bpf/copy_stack.bpf.c includes it after the
// kernel's types and libbpf's helpers.

#include "vm/bpf_layout.h"

enum {
  RUNTIME_REGIONS = 8,
  RUNTIME_RECORD_WORDS = 7,
  /// Nothing is mapped below a program that is not position-independent, and a read that faults is slow.
  LOWEST_DATA_ADDRESS = 0x400000,
  /// How far from the thread pointer a runtime's thread-local variable is looked for.
  TLS_SEARCH_WORDS = 512,
};

/// Go and OCaml both keep their state in this register, by perf's slot numbers. C code may use it for anything.
#if defined(__TARGET_ARCH_x86)
enum { RUNTIME_STATE_SLOT = 22, TLS_DIRECTION = -1 };  // r14
#else
enum { RUNTIME_STATE_SLOT = 28, TLS_DIRECTION = 1 };  // x28
#endif

/// What earlier samples have shown of a process. It can be that of an earlier process with its pid.
struct runtime_memo {
  /// Of the runtime that was found, or zero.
  __u32 tag;
  /// From the thread pointer to the runtime's copy of its state register. Zero if there is none.
  __s32 tls_offset;
};

/// The sampled task's user state.
struct runtime_task {
  /// By perf's slot numbers.
  const __u64* registers;
  __u64 sp;
  __u64 thread_pointer;
  struct runtime_memo* memo;
  /// Null unless the recorder has described the process's virtual machine.
  const struct vm_layout* vm;
  /// With `vm`, a word that is kept for the thread's next sample. It can be that of an earlier thread with its id.
  __u64* thread_memo;
};

/// What a runtime knows of a task's stacks. An end of zero leaves it to the capture to find.
struct runtime_stacks {
  /// For the runtime's rules in the unwinder, which get it as SampleMemory::record. It is sent if it has a tag.
  __u64 record[RUNTIME_RECORD_WORDS];
  __u64 record_tag;
  /// The end of the stack that sp is in.
  __u64 current_end;
  /// The other memory that the walk will need, the nearest first.
  __u64 region_count;
  struct {
    __u64 start, end;
  } regions[RUNTIME_REGIONS];
};

struct tls_search {
  __u64 thread_pointer, wanted, also_wanted;
  __s64 found_offset;
};

/// Zero if it cannot be read.
static __always_inline __u64 user_word(__u64 address) {
  __u64 word = 0;
  bpf_probe_read_user(&word, sizeof word, (void*)address);
  return word;
}

static __always_inline int read_user_object(void* object, __u32 size, __u64 address) {
  const int can_be_pointer = address >= LOWEST_DATA_ADDRESS && address % 8 == 0 && address >> 56 == 0;
  return can_be_pointer && bpf_probe_read_user(object, size, (void*)address) == 0;
}

static __always_inline void add_region(struct runtime_stacks* stacks, __u64 start, __u64 end) {
  __u64 index = stacks->region_count;
  barrier_var(index);
  if (index >= RUNTIME_REGIONS) return;
  stacks->regions[index].start = start;
  stacks->regions[index].end = end;
  stacks->region_count = index + 1;
}

/// The runtime's state by its thread-local copy, if an earlier sample has shown where that is. Else zero.
static __always_inline __u64 state_by_memo(const struct runtime_task* task, __u32 tag) {
  if (task->memo->tag != tag || task->memo->tls_offset == 0) return 0;
  return user_word(task->thread_pointer + (__u64)(__s64)task->memo->tls_offset);
}

static long look_in_tls(__u32 index, struct tls_search** context) {
  struct tls_search* search = *context;
  const __s64 offset = ((__s64)index + 1) * 8 * TLS_DIRECTION;
  const __u64 word = user_word(search->thread_pointer + (__u64)offset);
  if (word != search->wanted && word != search->also_wanted) return 0;
  search->found_offset = offset;
  return 1;
}

/// For a sample whose register gave the runtime's state, when the memo did not. Finds the thread-local variable with
/// one of the wanted values, whose place depends on how the program was linked. Returns whether the memo has changed.
static __always_inline int learn_tls_offset(const struct runtime_task* task, __u32 tag, struct tls_search* search) {
  // A search that has failed would fail again.
  if (task->thread_pointer == 0 || (task->memo->tag == tag && task->memo->tls_offset == 0)) return 0;
  search->thread_pointer = task->thread_pointer;
  search->found_offset = 0;
  bpf_loop(TLS_SEARCH_WORDS, look_in_tls, &search, 0);
  task->memo->tag = tag;
  task->memo->tls_offset = (__s32)search->found_offset;
  return 1;
}
