#pragma once

// What people type for -e, -j, --user-regs and --intr-regs. A wrong spelling throws UsageError.

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "capture/events/event_group.h"
#include "regprof/terms.h"

namespace regprof {

/// Where the kernel describes its events.
struct EventSources {
  std::string pmus = "/sys/bus/event_source/devices";
  /// Looked up among the mounts if empty.
  std::string tracefs;
};

/// The events of one `-e`, in perf's spelling. On a hybrid CPU, a hardware event or a group with one gives a group
/// for each core PMU. A tracepoint pattern gives an event for each match.
///
/// Each event has its `name`, and in `attr` only what the spelling says: size, type, the configs, a breakpoint's
/// fields, precise_ip, pinned and the exclude_* bits. `sample_period` is zero unless a `period=` or `freq=` term set
/// it.
[[nodiscard]] std::vector<EventGroup> parse_events(std::string_view spec, const EventSources& sources = {});

/// RecordingInfo::tracing_data for the tracepoints among `events`. Empty if there are none.
[[nodiscard]] ByteBuffer tracing_data_for(const std::deque<Event>& events, const EventSources& sources = {});

/// `branch_sample_type` for a `-j` list such as "any_call,u". `-b` is "any".
[[nodiscard]] std::uint64_t parse_branch_filter(std::string_view list);

/// `sample_regs_user` or `sample_regs_intr` on a `kernel` kernel, for names in any letter case, its compat ABI's
/// included. An empty list and "all" give every register. "?" throws a UsageError that lists them.
[[nodiscard]] std::uint64_t parse_register_list(std::string_view list, Abi kernel);

/// The answer to "?": the registers' names, separated by blanks.
[[nodiscard]] std::string register_choices(Abi kernel);

}  // namespace regprof
