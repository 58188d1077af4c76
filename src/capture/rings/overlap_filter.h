#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "capture/events/channel.h"
#include "perfdata/records/record.h"

namespace regprof {

/// A thread that is born during an attach can have an event twice: inherited, and opened for it. This keeps the
/// records of whichever it meets first.
class OverlapFilter {
 public:
  /// Sees every record in time order.
  [[nodiscard]] bool is_duplicate(const Source& source, const Record& record);

 private:
  struct Choice {
    std::uint32_t opening = 0;
    std::uint32_t cpu = 0;
    std::uint64_t id = 0;
  };

  std::unordered_map<std::uint32_t, std::vector<Choice>> by_thread_;
  /// When, and who. A thread is remembered a little longer, for the twin of its exit record.
  std::deque<std::pair<std::uint64_t, std::uint32_t>> exits_;
};

}  // namespace regprof
