#pragma once

// What the BPF program and the recorder agree on for --var. It is C, for both compile it.

#include "../../variables/read_steps.h"
#include "protocol.h"

// NOLINTBEGIN(performance-enum-size)
enum {
  /// Of the record that holds a sample's results.
  VARIABLES_TAG = 0x76617273,
  PLAN_SEARCHES = 8,
  SEARCH_RANGES = 8,
  /// How many functions can have their calls' values kept.
  ENTRY_FUNCTIONS = 16,
};

enum read_result_kind {
  /// `number` is the value.
  RESULT_NUMBER,
  /// The text follows.
  RESULT_TEXT,
  /// A text at the address `number`, on a page that is not in memory. `size` is its length, and no bytes follow.
  RESULT_ABSENT_BYTES,
  /// The same for a string, whose length is at most `size`.
  RESULT_ABSENT_STRING,
  /// A search has read what follows at the address `number`.
  RESULT_MEMORY,
  /// The results after it are from the entry of a call, at which sp was `number`. `size` counts their bytes.
  RESULT_CALL,
  /// `number` is the address of that entry.
  RESULT_ENTRY,
  /// The first of a sample's. `number` is that of its plan.
  RESULT_PLAN,
};
// NOLINTEND(performance-enum-size)

/// Any bytes that follow are padded to a multiple of eight.
struct read_result {
  __u16 kind;
  __u16 output;
  __u32 size;
  __u64 number;
};

/// Copies what an expression over a function's local variables may need, for user space to choose from.
struct variable_search {
  __u16 first_step, step_count;
  /// One more than the number of a function whose entry makes the search needless. Else zero.
  __u16 unless_entered;
  /// The most that the function's frame takes.
  __u16 frame_bytes;
  struct {
    __u64 start, end;
  } code[SEARCH_RANGES];
};

struct read_plan {
  __u64 number;
  /// The first steps, which always run.
  __u16 step_count;
  __u16 search_count;
  /// For an entry, the number of its function.
  __u16 function;
  __u16 pointer_bytes;
  struct variable_search searches[PLAN_SEARCHES];
  struct read_step steps[READ_MOST_STEPS];
};

struct plan_key {
  struct program_key program;
  /// In the process's own namespace. Zero for the plan of every process that has none of its own.
  __u64 pid;
  /// That of a function's entry, or zero for the plan of every sample.
  __u64 address;
};
