#pragma once

#include <optional>

#include "perfdata/header/recording_info.h"
#include "perfdata/records/record.h"

namespace regprof {

namespace limits {
inline constexpr std::size_t kEvents = 8192;
/// A recorder has one id for each event on each CPU, or in each thread.
inline constexpr std::size_t kEventIds = std::size_t{4} << 20;
}  // namespace limits

/// Adds events to a recording's description, and finds the one that a record belongs to.
class EventTable {
 public:
  explicit EventTable(RecordingInfo& info) : info_(info) {}

  /// Named after its `attr`, until the recording names it. Throws Error past the limits.
  Event& add(const perf_event_attr& attr);
  void add_id(Event& event, std::uint64_t id);

  [[nodiscard]] Event* with_id(std::uint64_t id) const;

  /// Null if there is no event yet, and for a sample whose id is not known.
  [[nodiscard]] const Event* owner_of(Bytes record) const;

  /// None if the record has no timestamp, or has the zero that recorders give to synthesized records.
  [[nodiscard]] std::optional<std::uint64_t> time_of(Bytes record, const Event& event) const;

 private:
  RecordingInfo& info_;
  /// Caches the last lookup, since consecutive records mostly come from one ring and so have one id.
  mutable std::uint64_t last_id_ = 0;
  mutable Event* last_found_ = nullptr;
};

}  // namespace regprof
