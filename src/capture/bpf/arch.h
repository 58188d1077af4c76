#pragma once

// The kernel's own layouts. Those of pt_regs and ucontext are part of its ABI, so they need no relocation.

#if defined(__TARGET_ARCH_x86)

struct user_frame {
  __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags, sp, ss;
};

/// x86 has no link register, so that slot is the pc's too.
enum { PC_SLOT = 8, LINK_SLOT = 8, SP_SLOT = 7, UC_STACK_TO_SP = 144, RED_ZONE_BYTES = 128, USER32_CS = 0x23 };

static __always_inline void fill_slots(__u64* slots, const struct user_frame* frame) {
  const __u64 values[] = {frame->ax, frame->bx, frame->cx, frame->dx,    frame->si,        frame->di,
                          frame->bp, frame->sp, frame->ip, frame->flags, (__u16)frame->cs, (__u16)frame->ss};
#pragma unroll
  for (int slot = 0; slot < 12; ++slot) slots[slot] = values[slot];
  slots[16] = frame->r8;
  slots[17] = frame->r9;
  slots[18] = frame->r10;
  slots[19] = frame->r11;
  slots[20] = frame->r12;
  slots[21] = frame->r13;
  slots[22] = frame->r14;
  slots[23] = frame->r15;
}

static __always_inline __u64 thread_pointer(const struct task_struct* task) { return task->thread.fsbase; }

static __always_inline __u64 stack_pointer(const struct user_frame* frame) { return frame->sp; }

static __always_inline int is_32_bit(const struct user_frame* frame) { return (__u16)frame->cs == USER32_CS; }

/// Whether the kernel works for the current task, and not for an interrupt that happened to stop it. `on_stack` is any
/// object on the present stack. An interrupt has a stack of its own, unless it comes from user mode, and then no system
/// call is in progress.
static __always_inline int is_in_task_context(const void* on_stack) {
  struct task_struct* task = bpf_get_current_task_btf();
  __u64 bounds[2] = {0, (__u64)bpf_task_pt_regs(task)};
  __s64 call_number = -1;
  bpf_probe_read_kernel(&bounds[0], sizeof bounds[0], &task->stack);
  bpf_probe_read_kernel(&call_number, sizeof call_number, &((struct user_frame*)bounds[1])->orig_ax);
  return (__u64)on_stack >= bounds[0] && (__u64)on_stack < bounds[1] && (call_number >= 0 || !task->mm);
}

/// Where the code at the pc was read from. Zero if it could not be.
static __always_inline __u64 read_code(__u8* code, const struct user_frame* frame) {
  return bpf_probe_read_user(code, STACK_CODE_BYTES, (void*)frame->ip) == 0 ? frame->ip : 0;
}

#elif defined(__TARGET_ARCH_arm64)

struct user_frame {
  __u64 slots[STACK_REGISTER_SLOTS];
  __u64 pstate;
};

enum { PC_SLOT = 32, LINK_SLOT = 30, SP_SLOT = 31, UC_STACK_TO_SP = 416, RED_ZONE_BYTES = 0, PSR_MODE32_BIT = 0x10 };

static __always_inline void fill_slots(__u64* slots, const struct user_frame* frame) {
#pragma unroll
  for (int slot = 0; slot < STACK_REGISTER_SLOTS; ++slot) slots[slot] = frame->slots[slot];
  if (frame->pstate & PSR_MODE32_BIT) {
    slots[15] = frame->slots[32];
    slots[30] = frame->slots[14];
    slots[31] = (__u32)frame->slots[13];
  }
}

static __always_inline __u64 thread_pointer(const struct task_struct* task) { return task->thread.uw.tp_value; }

/// Of a 64-bit task, since the kernel has no uprobes for the others.
static __always_inline __u64 stack_pointer(const struct user_frame* frame) { return frame->slots[SP_SLOT]; }

static __always_inline int is_32_bit(const struct user_frame* frame) { return (frame->pstate & PSR_MODE32_BIT) != 0; }

/// Whether the kernel works for the current task, and not for an interrupt that happened to stop it.
static __always_inline int is_in_task_context(const void* on_stack) {
  enum { SOFTIRQ_OFFSET = 0x100, HARDIRQ_AND_NMI_MASK = 0xff0000 };
  return (bpf_get_current_task_btf()->thread_info.preempt_count & (SOFTIRQ_OFFSET | HARDIRQ_AND_NMI_MASK)) == 0;
}

/// No JIT prologue is recognised on arm64, so its code is not needed.
static __always_inline __u64 read_code(__u8* code, const struct user_frame* frame) { return 0; }

#else
#error "the BPF capture knows x86-64 and arm64 kernels"
#endif
