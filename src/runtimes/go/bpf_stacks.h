#pragma once

// Finds both of a Go thread's stacks for the BPF capture. Any `g`, the runtime's structure for a stack, leads to the
// thread's `m`, and that to `g0` for the system stack and `curg` for the goroutine.

#include "../bpf_support.h"
#include "bpf_record.h"

enum {
  /// The register with the goroutine's sp during a call to the vDSO: r12 on x86-64, and x20 on arm64.
  GO_SAVED_SP_SLOT = 20,
  /// The thread-local g is this near to the thread pointer, unless the program's C code has many such variables.
  GO_NEAR_TLS_WORDS = 64,
  /// Covers the frames of the vDSO, and so the registers that it has saved.
  GO_VDSO_FRAME_WORDS = 32,
  /// m.curg. Up to Go 1.24 a gobuf has one more word, `ret`, which moves both curg and a gobuf's lr.
  GO_CURG_OFFSET = 184,
  /// A larger system stack is the C library's, and g0 has only an estimate of its bounds.
  GO_LARGEST_OWN_SYSTEM_STACK = 64 << 10,
};

/// The first fields of runtime.g.
struct go_g {
  __u64 stack_lo, stack_hi, stackguard0, stackguard1, panic, defer;
  __u64 m;
  __u64 sched_sp, sched_pc, sched_g, sched_ctxt, sched_lr, sched_lr_after_ret;
};

struct go_scratch {
  struct go_g g, g0, curg;
  __u64 g_address, g0_address, curg_address;
  __u64 sp, goroutine_sp;
  struct tls_search search;
  __u64 near_tls[GO_NEAR_TLS_WORDS];
  __u64 is_found;
};

static __always_inline int go_stack_holds(const struct go_g* g, __u64 address) {
  return address >= g->stack_lo && address < g->stack_hi;
}

static __always_inline int go_read_g(struct go_g* g, __u64 address) {
  if (!read_user_object(g, sizeof *g, address)) return 0;
  const int is_being_preempted = (__s64)g->stackguard0 < 0;
  const int has_guard = g->stackguard0 > g->stack_lo && g->stackguard0 - g->stack_lo < 4096;
  return g->stack_lo < g->stack_hi && g->m >= LOWEST_DATA_ADDRESS && (is_being_preempted || has_guard);
}

/// Reads g, g0 and curg, if `address` is that of a g whose m leads back to it.
static __always_inline int go_read_thread(struct go_scratch* go, __u64 address) {
  if (!go_read_g(&go->g, address)) return 0;
  go->g_address = address;
  go->g0_address = user_word(go->g.m);
  if (!go_read_g(&go->g0, go->g0_address) || go->g0.m != go->g.m) return 0;

  // The word before curg is a function or zero, and the one after it is zero but for a fatal signal.
  go->curg_address = user_word(go->g.m + GO_CURG_OFFSET + 8);
  const int has_ret = go->curg_address != 0;
  if (!has_ret) go->curg_address = user_word(go->g.m + GO_CURG_OFFSET);
  // While its stack is being moved, the bounds and the guard need not agree.
  if (!read_user_object(&go->curg, sizeof go->curg, go->curg_address) || go->curg.m != go->g.m) {
    go->curg_address = go->curg.stack_lo = go->curg.stack_hi = 0;
    go->curg.sched_sp = go->curg.sched_pc = go->curg.sched_lr = 0;
  } else if (has_ret) {
    go->curg.sched_lr = go->curg.sched_lr_after_ret;
  }
  return 1;
}

static long go_look_for_goroutine_sp(__u32 index, struct go_scratch** context) {
  struct go_scratch* go = *context;
  const __u64 word = user_word(go->sp + 8ULL * index);
  if (go_stack_holds(&go->curg, word) && word < go->goroutine_sp) go->goroutine_sp = word;
  return 0;
}

/// Where the live part of the goroutine's stack starts while the thread is on its system stack. Lower does no harm.
static __always_inline __u64 go_goroutine_sp(const struct runtime_task* task, struct go_scratch* go) {
  go->goroutine_sp = go_stack_holds(&go->curg, go->curg.sched_sp) ? go->curg.sched_sp : go->curg.stack_hi;
  if (go->g_address != go->curg_address) return go->goroutine_sp;

  // A call to the vDSO changes neither g nor sched. Its sp is in a register, which the vDSO may have pushed.
  const __u64 saved_sp = task->registers[GO_SAVED_SP_SLOT];
  if (go_stack_holds(&go->curg, saved_sp) && saved_sp < go->goroutine_sp) go->goroutine_sp = saved_sp;
  struct go_scratch* context = go;
  go->sp = task->sp;
  bpf_loop(GO_VDSO_FRAME_WORDS, go_look_for_goroutine_sp, &context, 0);
  return go->goroutine_sp;
}

static long go_look_in_near_tls(__u32 index, struct go_scratch** context) {
  struct go_scratch* go = *context;
  __u64 slot = index;
  barrier_var(slot);
  if (slot >= GO_NEAR_TLS_WORDS) return 1;
  if (!go_read_thread(go, go->near_tls[slot])) return 0;
  go->is_found = 1;
  return 1;
}

static __always_inline int go_find_thread(const struct runtime_task* task, struct go_scratch* go, int* has_learned) {
  if (go_read_thread(go, state_by_memo(task, GO_TAG))) return 1;
  // C code can have another thread's g in the register.
  if (go_read_thread(go, task->registers[RUNTIME_STATE_SLOT]) &&
      (go_stack_holds(&go->curg, task->sp) || go_stack_holds(&go->g0, task->sp))) {
    go->search.wanted = go->g_address;
    go->search.also_wanted = go->g0_address;
    *has_learned = learn_tls_offset(task, GO_TAG, &go->search);
    return 1;
  }
  // A program that mostly runs C code can go for long without a sample in Go's.
  const __u64 near_tls = task->thread_pointer - (TLS_DIRECTION < 0 ? sizeof go->near_tls : 0);
  if (task->thread_pointer == 0 || !read_user_object(go->near_tls, sizeof go->near_tls, near_tls)) return 0;
  struct go_scratch* context = go;
  go->is_found = 0;
  bpf_loop(GO_NEAR_TLS_WORDS, go_look_in_near_tls, &context, 0);
  return go->is_found != 0;
}

static __always_inline int go_find_stacks(const struct runtime_task* task, struct go_scratch* go,
                                          struct runtime_stacks* stacks, int* has_learned) {
  if (!go_find_thread(task, go, has_learned)) return 0;
  stacks->record_tag = GO_TAG;
  stacks->record[GO_GOROUTINE] = go->curg_address;
  stacks->record[GO_GOROUTINE_STACK_LO] = go->curg.stack_lo;
  stacks->record[GO_GOROUTINE_STACK_HI] = go->curg.stack_hi;
  stacks->record[GO_GOROUTINE_SCHED_SP] = go->curg.sched_sp;
  stacks->record[GO_GOROUTINE_SCHED_PC] = go->curg.sched_pc;
  stacks->record[GO_GOROUTINE_SCHED_LR] = go->curg.sched_lr;
  stacks->record[GO_SYSTEM_SCHED_SP] = go->g0.sched_sp;

  const __u64 system_bytes = go->g0.stack_hi - go->g0.stack_lo;
  const int is_own_stack = system_bytes <= GO_LARGEST_OWN_SYSTEM_STACK && (system_bytes & (system_bytes - 1)) == 0;
  const __u64 system_end = is_own_stack ? go->g0.stack_hi : 0;
  if (go_stack_holds(&go->curg, task->sp) && !go_stack_holds(&go->g0, task->sp)) {
    stacks->current_end = go->curg.stack_hi;
    // Only a thread of the C library can be in a callback from C, whose frames are on the system stack.
    if (!is_own_stack && go->g0.sched_sp != 0) add_region(stacks, go->g0.sched_sp, 0);
  } else {
    if (go_stack_holds(&go->g0, task->sp)) stacks->current_end = system_end;
    if (go->curg.stack_hi != 0) add_region(stacks, go_goroutine_sp(task, go), go->curg.stack_hi);
  }
  return 1;
}
