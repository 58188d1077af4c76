#pragma once

#include <memory>

#include "base/diagnostics.h"
#include "capture/calls/entry_planner.h"
#include "capture/calls/returns/thread_holds.h"
#include "capture/capture_options.h"
#include "capture/events/event_opener.h"
#include "capture/target/live_target.h"

namespace regprof {

/// `record --call`: one event for each function, which samples its entries in every thread and child of the target.
/// It also keeps the probes that --var wants.
class CallProbes {
 public:
  /// Declares the events. Throws Error if this user cannot watch that many functions. `entries` may be null.
  CallProbes(const CaptureOptions& options, EventOpener& opener, EntryPlanner* entries, Diagnostics& diagnostics);
  ~CallProbes();

  /// Begins to follow the target. A command still waits before its exec.
  void attach(const LiveTarget& target);
  /// Lets the target go and closes every probe.
  void stop();

  /// After `stop`: throws Error if a function was never found, or some of its calls could not be watched.
  void check_complete() const;

  /// Null without --returns.
  [[nodiscard]] ThreadHolds* holds();

  /// "uprobes" or "hardware breakpoints"
  [[nodiscard]] std::string_view mechanism() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Removes the inert uprobe definitions that a killed regprof left, if this user may.
void remove_stale_probes();

}  // namespace regprof
