#pragma once

#include <optional>
#include <vector>

#include "abi/register_set.h"
#include "model/frame.h"
#include "model/label.h"
#include "model/timed_call.h"
#include "model/usdt.h"
#include "model/wait.h"

namespace regprof {

/// What a sample means once the rules have been applied to it.
struct Attribution {
  /// The linear address that earned the sample.
  std::optional<Address> ip;
  Mode mode = Mode::unknown;
  /// The task's, also where no register was kept.
  std::optional<Abi> abi;
  /// The task's state when it last left user mode.
  std::optional<RegisterSet> user_regs;
  /// The state at the interrupt, kernel or user.
  std::optional<RegisterSet> intr_regs;
  /// The memory that the sampled instruction touched, where the event records it and may show it.
  std::optional<Address> data_address;
  Notes notes;
  StackEnd stack_end = StackEnd::not_sampled;
  /// Leaf first.
  std::vector<Frame> frames;
  /// At a function's entry, the pointer-sized words where its arguments on the stack are, the first one first.
  std::vector<std::uint64_t> stack_arguments;
  /// Of a call that was recorded with --returns.
  std::optional<TimedCall> call;
  /// Identifies the goroutine that the thread ran, if that was inside such a call. Otherwise zero.
  std::uint64_t goroutine = 0;
  /// At a USDT probe, its arguments, the first one first.
  std::optional<std::vector<ProbeArgument>> probe_arguments;
  /// Of a wait, unless its recording is of format 1.
  std::optional<WaitState> wait_state;
  std::optional<FutexWord> futex;
  /// The labels that this sample has and others of its recording need not, in no order.
  std::vector<Label> own_labels;
};

}  // namespace regprof
