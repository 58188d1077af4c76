#pragma once

// What the runtimes have the BPF capture collect. This is C, and part of capture/bpf/copy_stack.bpf.c, which includes
// it after the kernel's types and libbpf's helpers.

/// The sampled task's user state.
struct runtime_task {
  /// By perf's slot numbers.
  const __u64* registers;
  __u64 sp;
  __u64 thread_pointer;
};

/// What a runtime knows of a task's stacks. Zero stands for nothing.
struct runtime_stacks {
  /// The end of the stack that sp is in.
  __u64 current_end;
  /// The live part of another stack, on which the walk will go on.
  __u64 other_start, other_end;
};

static __always_inline __u64 user_word(__u64 address) {
  __u64 word = 0;
  bpf_probe_read_user(&word, sizeof word, (void*)address);
  return word;
}

#include "go/bpf_stacks.h"

/// Room for a runtime's variables outside BPF's stack, where the verifier would follow them through every loop.
union runtime_scratch {
  struct go_scratch go;
};

static __always_inline void find_runtime_stacks(const struct runtime_task* task, union runtime_scratch* scratch,
                                                struct runtime_stacks* stacks) {
  stacks->current_end = stacks->other_start = stacks->other_end = 0;
  go_find_stacks(task, &scratch->go, stacks);
}
