#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/events/spec/pmu_folder.h"
#include "model/event.h"

namespace regprof {

/// Events that the kernel schedules together, so that all count over the same stretches of time. An event that was
/// written without braces is a group of one.
struct EventGroup {
  /// The first is the leader. Once the rates are set, one whose `sample_period` is zero only counts.
  std::vector<Event> events;
  /// What the user typed for it. On a hybrid CPU, the groups of all kinds of core have the same.
  std::string spelling;
  /// From `name{a,b}`.
  std::string name;
  /// On a hybrid CPU, the PMU of the cores on which it counts. None if it counts on all.
  std::optional<PmuFolder> core_pmu;
  /// Leads the group in the kernel, where the hardware needs that. It takes no samples and is not in the recording.
  std::optional<perf_event_attr> auxiliary_leader;
  /// The S modifier: the event at `sampler` takes the samples, and each has the counts of all.
  bool reads_counters = false;
  std::size_t sampler = 0;
  /// The W modifier: if the kernel refuses the group, its events are opened one by one.
  bool is_weak = false;
  /// The kernel's code is left out because this user may not sample it, and not on request.
  bool was_denied_kernel = false;
};

/// Whether it is only read, in the samples of its group.
[[nodiscard]] inline bool only_counts(const Event& event) {
  return event.role == EventRole::counter && event.attr.sample_period == 0;
}

}  // namespace regprof
