#pragma once

// The sampled blocks that are in use, by address. Every free asks, and nearly always learns from one counter that its
// bucket is empty. There are no locks: a node never leaves its bucket's list, and only the thread that allocates or
// frees a block touches that block's node.

#include "state.h"

/// Neighbours get neighbouring buckets, so the counters of a busy heap share few cache lines.
static inline uint64_t bucket_of(uint64_t address) { return (address >> 7 ^ address >> 23) & program.bucket_mask; }

static inline int may_be_sampled(uint64_t address) {
  return __atomic_load_n(&process.bucket_sizes[bucket_of(address)], __ATOMIC_RELAXED) != 0;
}

/// Null if there is no memory for it.
struct block_node* add_block(uint64_t address, uint64_t id);
/// Its id, or zero if it was not sampled.
uint64_t remove_block(uint64_t address);
