#pragma once

#include <stddef.h>

#include "bpf_record.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A thread that is not running, and where its record goes.
struct host_thread {
  __u64 thread_pointer, sp;
  /// By perf's slot numbers.
  const __u64* registers;
  size_t register_count;
  void* context;
  /// Nonzero if all of it could be read.
  int (*read)(void* context, void* to, size_t size, __u64 address);
  void (*append)(void* context, const void* bytes, size_t size);
};

/// Writes the record that the BPF program would.
void regprof_walk_frames(const struct interpreter* interpreter, struct host_thread* thread);

#ifdef __cplusplus
}
#endif
