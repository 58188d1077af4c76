#pragma once

// It is C, for the BPF program and the recorder both compile it.

#ifdef __cplusplus
#include <linux/types.h>
#endif

/// What a runtime's part of the BPF capture must know of one process's virtual machine.
struct vm_layout {
  /// The runtime's. Zero if the VM has nothing for BPF to collect.
  __u64 tag;
  __u64 words[7];
};
