#pragma once

// NOLINTBEGIN(modernize-*): C compiles this too.
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#ifdef __cplusplus
extern "C" {
#endif

/// What the BPF capture would send for a task, besides the stack that sp is in.
struct runtime_memory {
  uint32_t record_tag;
  uint64_t record[8];
  size_t region_count;
  uint64_t region_starts[8];
};

void find_runtime_memory(pid_t pid, const struct user_regs_struct* registers, struct runtime_memory* found);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
