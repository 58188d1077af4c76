#pragma once

// What Go's part of the BPF capture tells the unwinder. It is C, for both compile it.

// NOLINTBEGIN(performance-enum-size)
enum { GO_TAG = 1 };

/// The words of the record. A `sched` is where the runtime saved a stack's state when it switched away from it.
enum go_record_word {
  /// m.curg, the goroutine that the thread works for. It and its fields are zero if there is none.
  GO_GOROUTINE,
  GO_GOROUTINE_STACK_LO,
  GO_GOROUTINE_STACK_HI,
  GO_GOROUTINE_SCHED_SP,
  GO_GOROUTINE_SCHED_PC,
  GO_GOROUTINE_SCHED_LR,
  /// Of m.g0, the thread's system stack.
  GO_SYSTEM_SCHED_SP,
  GO_RECORD_WORDS,
};
// NOLINTEND(performance-enum-size)
