#pragma once

#include "protocol.h"
#include "system.h"

enum {
  THREAD_SLOT_BITS = 12,
  MOST_BUCKET_BITS = 20,
  SLAB_NODES = 1 << 16,
  MOST_SLABS = 1 << 14,
};

typedef uint64_t (*real_function)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

/// What an entry in entries.S puts on the stack. The caller's sp points just past it.
struct call {
#if defined(__aarch64__)
  /// x19 to x29
  uint64_t preserved[11];
#else
  /// rbx, rbp and r12 to r15
  uint64_t preserved[6];
  uint64_t padding;
#endif
  /// Holds null until the library has started.
  const real_function* real;
  /// The fourth to the sixth, and only for the functions that have them.
  uint64_t later_arguments[3];
  uint64_t return_address;
};

/// A thread's part of the state. It is found by the thread pointer, since a library that no dynamic linker has loaded
/// can have no thread-local variables.
struct thread {
  uint64_t pointer;
  /// The allocation that takes it below zero is sampled.
  int64_t bytes_until_sample;
  /// The call that the thread is in, if any, and a copy of its return address.
  const struct call* call;
  uint64_t return_address;
  uint64_t random;
  /// Its stack is known to be mapped from this address up to `stack_end`.
  uint64_t stack_start, stack_end;
} __attribute__((aligned(64)));

struct block_node {
  /// Zero if the node is spare.
  uint64_t address;
  uint64_t id;
  struct block_node* next;
};

/// A forked child finds all of this zero. So it draws its own random numbers, and the blocks that it inherits stay its
/// parent's.
struct process_state {
  struct thread threads[1 << THREAD_SLOT_BITS];
  uint32_t pid;
  uint32_t has_mappings;
  uint64_t node_count;
  struct block_node* slabs[MOST_SLABS];
  uint16_t bucket_sizes[1 << MOST_BUCKET_BITS];
  struct block_node* buckets[1 << MOST_BUCKET_BITS];
} __attribute__((aligned(LARGEST_PAGE_BYTES)));

/// What a forked child keeps.
struct program_state {
  /// Null if nothing is recorded.
  struct heap_ring* ring;
  uint64_t bucket_mask;
  uint64_t mean_bytes;
  uint64_t main_stack_end;
  uint64_t id;
  int has_interpreter;
  struct interpreter interpreter;
};

extern struct process_state process;
extern struct program_state program;

/// Finds the real functions and the recorder, if that is still to do. False if it is too early for that.
int start_library(void);
