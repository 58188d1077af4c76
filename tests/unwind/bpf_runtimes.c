// The runtimes' part of the BPF capture, built for this machine, with helpers that read a tracee's memory.

#define _GNU_SOURCE
#include "unwind/bpf_runtimes.h"

#ifdef __x86_64__

#include <linux/types.h>
#include <string.h>
#include <sys/uio.h>

#define __TARGET_ARCH_x86
#define barrier_var(variable) ((void)(variable))
#define bpf_loop(count, callback, context, flags)                                  \
  for (__u32 turn = 0; turn < (count) && (callback)(turn, context) == 0; ++turn) { \
  }

static pid_t tracee;

static long bpf_probe_read_user(void* copy, __u32 size, void* address) {
  const struct iovec local = {copy, size}, remote = {address, size};
  if (process_vm_readv(tracee, &local, 1, &remote, 1, 0) == (ssize_t)size) return 0;
  memset(copy, 0, size);
  return -1;
}

#include "runtimes/bpf_runtimes.h"

void find_runtime_memory(pid_t pid, const struct user_regs_struct* registers, struct runtime_memory* found) {
  static struct runtime_memo memo;
  if (pid != tracee) memset(&memo, 0, sizeof memo);
  tracee = pid;
  const __u64 slots[24] = {[GO_SAVED_SP_SLOT] = registers->r12, [RUNTIME_STATE_SLOT] = registers->r14};
  const struct runtime_task task = {slots, registers->rsp, registers->fs_base, &memo};
  union runtime_scratch scratch;
  struct runtime_stacks stacks = {0};
  find_runtime_stacks(&task, &scratch, &stacks);

  found->record_tag = (uint32_t)stacks.record_tag;
  memcpy(found->record, stacks.record, sizeof stacks.record);
  found->region_count = (size_t)stacks.region_count;
  for (size_t index = 0; index < found->region_count; ++index)
    found->region_starts[index] = stacks.regions[index].start;
}

#endif
