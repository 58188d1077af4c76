// Gives the user registers that a task has saved on entering the kernel. It is attached to nothing, and runs only when
// it is read.

// Each header needs those before it.
// clang-format off
#include "kernel_types.h"
#include <bpf/bpf_helpers.h>
#include "protocol.h"
#include "arch.h"
// clang-format on

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/// The starts of the kernel's bpf_iter_meta and bpf_iter__task.
struct iteration {
  void* output;
};
struct task_iteration {
  struct iteration* iteration;
  struct task_struct* task;
};

/// The thread pointer comes last. Too large for the program's stack.
__u64 slots[STACK_REGISTER_SLOTS + 1];

SEC("iter/task")
int regprof_regs(struct task_iteration* context) {
  struct task_struct* task = context->task;
  struct user_frame frame;
  if (!task || bpf_probe_read_kernel(&frame, sizeof frame, (void*)bpf_task_pt_regs(task)) != 0) return 0;
  fill_slots(slots, &frame);
  slots[STACK_REGISTER_SLOTS] = thread_pointer(task);
  bpf_seq_write(context->iteration->output, slots, sizeof slots);
  return 0;
}
