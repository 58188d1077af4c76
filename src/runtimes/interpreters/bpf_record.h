#pragma once

// What an interpreter's frame walker is told, and the record that it writes. It is C, for the BPF program compiles it
// too.
//
// The record holds each frame and a copy of every object that names it, all from the moment of the sample. Nothing is
// remembered between samples, so an address that comes to hold other code can never give the old name.

#ifndef __bpf__
#include <linux/types.h>
#endif

// NOLINTBEGIN(performance-enum-size, modernize-avoid-c-arrays)
enum walker_kind { NO_WALKER, PYTHON_WALKER, RUBY_WALKER, PHP_WALKER };

enum {
  INTERPRETER_LAYOUT_WORDS = 32,
  FRAME_WORDS = 6,
  /// The tags of a sample's two records: its process's `struct interpreter`, and the walker's entries.
  INTERPRETER_TAG = 0x70746e69,
  FRAMES_TAG = 0x6d617266,
};

/// An interpreter in a process.
struct interpreter {
  /// A walker_kind.
  __u32 walker;
  /// Tells the files of one recording apart.
  __u32 file_number;
  /// Added to an address in the file, it gives the one in the process.
  __u64 load_bias;
  /// The evaluation loop in the file, or else any of the interpreter's functions.
  __u64 loop_start, loop_end;
  /// The runtime's own struct of offsets, and of addresses in the file.
  __u64 layout[INTERPRETER_LAYOUT_WORDS];
};

enum walk_entry_kind {
  /// The first entry. Its value is the load bias, and one word follows: the file's number.
  WALK_START,
  /// Innermost first. Its value is an address in the native frame that runs it, or zero. FRAME_WORDS words follow,
  /// whose
  /// meaning is the runtime's.
  WALK_FRAME,
  /// Its value is an address, and the bytes there follow.
  WALK_OBJECT,
  /// The object before it could not be read in full.
  WALK_UNREAD,
  /// The last entry of a walk that reached the chain's end, or of one that failed. A walk that was cut short has
  /// neither.
  WALK_END,
  WALK_TORN,
};

struct walk_entry {
  __u32 kind;
  /// Of the bytes that follow, before they are padded to a multiple of eight.
  __u32 size;
  __u64 value;
};
// NOLINTEND(performance-enum-size, modernize-avoid-c-arrays)
