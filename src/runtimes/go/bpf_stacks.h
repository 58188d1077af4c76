#pragma once

// Finds a Go task's stacks for the BPF capture, from `g`: the runtime's structure for the running goroutine. Nothing
// tells the program that a process is Go's, so it checks whether what is there looks like a g.

#if defined(__TARGET_ARCH_x86)
/// Go keeps g in r14 and just below the thread pointer, and the goroutine's sp in r12 while it calls the vDSO.
enum { GO_G_SLOT = 22, GO_G_TLS_OFFSET = -8, GO_SAVED_SP_SLOT = 20 };
#else
/// Go keeps g in x28, and the goroutine's sp in x20 while it calls the vDSO. Its thread-local g has no fixed offset.
enum { GO_G_SLOT = 28, GO_G_TLS_OFFSET = 0, GO_SAVED_SP_SLOT = 20 };
#endif

/// Covers the frames of the vDSO, and so the registers that it has saved.
enum { GO_VDSO_FRAME_WORDS = 32 };

/// The first fields of runtime.g.
struct go_g {
  __u64 stack_lo, stack_hi, stackguard0, stackguard1, panic, defer;
  /// g.m, the OS thread that runs it. The first field of m is g0, which has the system stack's bounds.
  __u64 m;
};

struct go_scratch {
  struct go_g g, g0;
  __u64 sp, goroutine_sp;
};

static __always_inline int go_stack_holds(const struct go_g* g, __u64 address) {
  return address >= g->stack_lo && address < g->stack_hi;
}

/// False, and with an empty stack, if what is at `address` does not look like a g.
static __always_inline int go_read_g(struct go_g* g, __u64 address) {
  // Most programs hold a small number there, and a read that faults is slow.
  if (address >= (1ULL << 32) && bpf_probe_read_user(g, sizeof *g, (void*)address) == 0) {
    const __u64 size = g->stack_hi - g->stack_lo;
    const int is_being_preempted = (__s64)g->stackguard0 < 0;
    const int has_guard = g->stackguard0 > g->stack_lo && g->stackguard0 - g->stack_lo < 4096;
    if (size >= 2048 && (size & (size - 1)) == 0 && (is_being_preempted || has_guard)) return 1;
  }
  g->stack_lo = g->stack_hi = 0;
  return 0;
}

static long go_look_for_goroutine_sp(__u32 index, struct go_scratch** context) {
  struct go_scratch* go = *context;
  const __u64 word = user_word(go->sp + 8ULL * index);
  if (go_stack_holds(&go->g, word) && word < go->goroutine_sp) go->goroutine_sp = word;
  return 0;
}

static __always_inline void go_find_stacks(const struct runtime_task* task, struct go_scratch* go,
                                           struct runtime_stacks* stacks) {
  int is_go = go_read_g(&go->g, task->registers[GO_G_SLOT]);
  // The vDSO may be using the register.
  if (!is_go && GO_G_TLS_OFFSET != 0 && task->thread_pointer != 0) {
    is_go = go_read_g(&go->g, user_word(task->thread_pointer + (__u64)GO_G_TLS_OFFSET));
  }
  if (!is_go) return;
  if (go_stack_holds(&go->g, task->sp)) {
    stacks->current_end = go->g.stack_hi;
    return;
  }

  // Go calls the vDSO on the system stack, while the goroutine still counts as running.
  go_read_g(&go->g0, user_word(go->g.m));
  if (go_stack_holds(&go->g0, task->sp)) stacks->current_end = go->g0.stack_hi;
  go->goroutine_sp = task->registers[GO_SAVED_SP_SLOT];
  if (!go_stack_holds(&go->g, go->goroutine_sp)) {
    // This only decides where the copy starts. The unwinder finds the saved register by the tables.
    struct go_scratch* context = go;
    go->sp = task->sp;
    go->goroutine_sp = go->g.stack_hi;
    bpf_loop(GO_VDSO_FRAME_WORDS, go_look_for_goroutine_sp, &context, 0);
  }
  stacks->other_start = go->goroutine_sp;
  stacks->other_end = go->g.stack_hi;
}
