#pragma once

// What an interpreter's frame walker works with. A walker is C that is compiled twice: into the BPF program, and by
// host_walk.c for a thread that is stopped. It is one function, called again and again until it says that the walk is
// over. It has no loop of unknown length, and keeps its variables in `walk->state`, where BPF's verifier does not
// follow them from one call to the next.
//
// The includer defines `read_target(walk, to, size, address)`, which is true if it could read.

#include "bpf_record.h"

enum {
  WALK_STATE_WORDS = 64,
  /// How many objects one step may ask for.
  WALK_WANTED_OBJECTS = 4,
  /// Objects that several frames share, such as a file's name, are mostly copied once.
  WALK_COPIED_SLOTS = 64,
  WALK_REGISTER_SLOTS = 33,
  WALK_MOST_OBJECT_BYTES = 128 << 10,
  WALK_MOST_NAME_BYTES = 4096,
  WALK_CHUNK_BYTES = 4096,
};

enum step_result {
  STEP_GOES_ON,
  /// The chain has ended as it should, or the thread runs no script.
  STEP_WHOLE,
  /// A read or a check has failed.
  STEP_TORN,
};

struct object_extent {
  __u64 address, size;
};

struct frame_walk {
  struct interpreter interpreter;
  /// The thread's user state. The registers are by perf's slot numbers.
  __u64 thread_pointer, sp;
  __u64 registers[WALK_REGISTER_SLOTS];
  /// The walker's own struct. It is all zero at the first step.
  __u64 state[WALK_STATE_WORDS];

  /// What the last step has asked for.
  __u64 has_frame, frame_stack_address;
  __u64 frame_words[FRAME_WORDS];
  __u64 wanted_count;
  struct object_extent wanted[WALK_WANTED_OBJECTS];

  struct object_extent copied[WALK_COPIED_SLOTS];
  /// For `read_target` outside BPF.
  void* host;
};

/// False if it cannot be read. A null pointer is refused at once, since a read that faults is slow.
static __always_inline int walk_read(struct frame_walk* walk, void* to, __u32 size, __u64 address) {
  return address >= 0x10000 && read_target(walk, to, size, address);
}

/// These are zero if they cannot be read.
static __always_inline __u64 walk_u64(struct frame_walk* walk, __u64 address) {
  __u64 value = 0;
  return walk_read(walk, &value, sizeof value, address) ? value : 0;
}

static __always_inline __u32 walk_u32(struct frame_walk* walk, __u64 address) {
  __u32 value = 0;
  return walk_read(walk, &value, sizeof value, address) ? value : 0;
}

/// Adds a frame, at most one in a step. Returns its words to fill, which are zero.
static __always_inline __u64* add_frame(struct frame_walk* walk, __u64 stack_address) {
  walk->has_frame = 1;
  walk->frame_stack_address = stack_address;
  __builtin_memset(walk->frame_words, 0, sizeof walk->frame_words);
  return walk->frame_words;
}

static __always_inline struct object_extent* copied_slot(struct frame_walk* walk, __u64 address) {
  return &walk->copied[(address >> 4 ^ address >> 10) & (WALK_COPIED_SLOTS - 1)];
}

/// Whether the record is known to have an object already, which saves reading its size.
static __always_inline int has_object(struct frame_walk* walk, __u64 address) {
  return copied_slot(walk, address)->address == address;
}

/// Has the record take a copy of some memory, which the runtime's reader gets by its address.
static __always_inline void want_object(struct frame_walk* walk, __u64 address, __u64 size) {
  struct object_extent* copied = copied_slot(walk, address);
  if (size > WALK_MOST_OBJECT_BYTES) size = WALK_MOST_OBJECT_BYTES;
  if (address == 0 || size == 0 || (copied->address == address && copied->size >= size)) return;
  copied->address = address;
  copied->size = size;
  walk->wanted[walk->wanted_count++ & (WALK_WANTED_OBJECTS - 1)] = *copied;
}
