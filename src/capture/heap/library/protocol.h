#pragma once

// What the heap library and the recorder share. It is C, since the library has no C++ runtime.
//
// All recorded processes attach one System V segment, which needs neither a file nor a descriptor in them, and which
// the kernel removes with its last user. It holds several rings, the lanes. A thread takes any lane that is free,
// writes one message, publishes it and lets go. So a thread that is stopped or killed meanwhile holds up no other, and
// leaves nothing half written.

#include <stdint.h>

#include "runtimes/interpreters/bpf_record.h"

// NOLINTBEGIN(performance-enum-size, modernize-avoid-c-arrays)

/// Its value is the segment's id and its token, in decimal and with a colon between them.
#define HEAP_VARIABLE "REGPROF_HEAP"

enum {
  HEAP_LANES = 16,
  HEAP_LANE_BYTES = 4 << 20,
  /// No sample may use this much of a lane, so that releases still fit long after samples have begun to be lost.
  HEAP_RELEASE_ROOM = 1 << 20,
  HEAP_MOST_STACK_BYTES = 1 << 20,
  HEAP_MOST_FRAMES_BYTES = 256 << 10,
  /// From this size on, glibc's malloc maps a block by itself too.
  HEAP_LARGE_MAPPING_BYTES = 128 << 10,
  HEAP_MARKERS = 8,
  HEAP_MARKER_BYTES = 32,
  HEAP_INTERPRETERS = 64,
};

/// By perf's slot numbers: the pc, sp and the registers that a call preserves, which are all that a caller has.
#if defined(__aarch64__)
#define HEAP_REGISTER_SLOTS (UINT64_C(0x7ff) << 19 | UINT64_C(3) << 31)
enum { HEAP_REGISTERS = 13, HEAP_SP_SLOT = 31, HEAP_PC_SLOT = 32 };
#else
#define HEAP_REGISTER_SLOTS (UINT64_C(1) << 1 | UINT64_C(7) << 6 | UINT64_C(0xf) << 20)
enum { HEAP_REGISTERS = 8, HEAP_SP_SLOT = 7, HEAP_PC_SLOT = 8 };
#endif

enum heap_message_kind {
  /// Fills the end of a lane. Only `size` and `kind` are there.
  HEAP_PADDING,
  /// A program has started. `id` stands for it from now on, `address` is where the library is, and `bytes` is 1 if it
  /// wants its allocator patched.
  HEAP_HELLO,
  /// `id` is that of the allocation.
  HEAP_RELEASE,
  HEAP_UNMAP,
  /// A heap_sample follows each of these.
  HEAP_ALLOCATION,
  HEAP_MAP,
  HEAP_REMAP,
};

struct heap_message {
  /// With all that follows. It is a multiple of eight.
  uint32_t size;
  uint32_t kind;
  uint32_t pid, tid;
  uint64_t time_ns;
  /// Ids count up through all processes.
  uint64_t id;
  uint64_t address, bytes;
};

/// The stack from sp upwards follows, and then an interpreter's frame record.
struct heap_sample {
  uint64_t program;
  /// What mremap was given.
  uint64_t old_address, old_bytes;
  uint32_t stack_bytes, frames_bytes;
  /// As they were at the call, in the order of HEAP_REGISTER_SLOTS.
  uint64_t registers[HEAP_REGISTERS];
};

struct heap_lane {
  /// How many bytes were ever published.
  uint64_t head;
  /// The thread that writes, or zero.
  uint32_t writer;
  /// How many bytes the recorder is done with.
  uint64_t tail __attribute__((aligned(64)));
} __attribute__((aligned(64)));

struct heap_interpreter {
  /// Zero while the description changes.
  uint64_t program;
  struct interpreter description;
};

struct heap_ring {
  /// Tells this segment from a later one with the same id.
  uint64_t token;
  uint64_t mean_bytes;
  uint64_t most_stack_bytes;
  /// The recorder's thread. It is a robust futex, so the kernel clears the id when that thread dies.
  uint32_t recorder;
  /// A process that has an allocator among the symbols which the library cannot see.
  uint32_t pid_to_patch;
  /// A program that exports one of these waits at its start until the recorder has described its interpreter.
  char interpreter_markers[HEAP_MARKERS][HEAP_MARKER_BYTES];

  uint64_t last_id __attribute__((aligned(64)));
  /// A futex, which a writer raises to have the lanes read.
  uint32_t doorbell;
  uint32_t lanes_used;
  uint64_t lost_samples;
  /// The release of a block with this id or a lower one may have been lost.
  uint64_t lost_release_id;
  /// One more than `progress` was when a writer gave up waiting.
  uint64_t stalled_at;
  /// How many messages the recorder has read.
  uint64_t progress __attribute__((aligned(64)));

  struct heap_lane lanes[HEAP_LANES];
  struct heap_interpreter interpreters[HEAP_INTERPRETERS];
  uint8_t bytes[HEAP_LANES][HEAP_LANE_BYTES] __attribute__((aligned(4096)));
};

/// What the recorder writes into a library that it loads into a process itself.
struct heap_injection {
  /// Where the process has the segment.
  uint64_t ring;
  /// Above all frames of the first thread.
  uint64_t main_stack_end;
};

// NOLINTEND(performance-enum-size, modernize-avoid-c-arrays)
