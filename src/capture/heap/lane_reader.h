#pragma once

#include <array>
#include <optional>

#include "base/bytes.h"
#include "capture/heap/library/protocol.h"

namespace regprof {

/// One of the library's messages. Its numbers are copies, and its views lie inside its lane.
struct HeapMessage {
  heap_message head{};
  /// These three only for the kinds that have a stack.
  heap_sample sample{};
  Bytes stack;
  Bytes frames;
};

/// Merges the lanes in time order. The target may have written anything there, and may go on doing so.
class LaneReader {
 public:
  explicit LaneReader(heap_ring& ring) : ring_(ring) {}

  /// The oldest message, if it is no later than `time_ns` on our monotonic clock. It is valid until `release`.
  [[nodiscard]] const HeapMessage* take_until(std::uint64_t time_ns);
  /// Gives the last message's room back, which also tells its writer that it has been read.
  void release();
  /// How often a lane held something that is no message, so that all in it was skipped.
  [[nodiscard]] std::uint64_t damage_count() const { return damage_count_; }

 private:
  struct Lane {
    std::uint64_t tail = 0;
    std::uint64_t head = 0;
    /// The message at `tail`.
    std::optional<heap_message> front;
  };

  void look_at_front(std::size_t index);
  void advance(std::size_t index, std::uint64_t bytes);
  [[nodiscard]] Bytes published(std::size_t index) const;
  [[nodiscard]] bool decode(std::size_t index);

  heap_ring& ring_;
  std::array<Lane, HEAP_LANES> lanes_;
  HeapMessage message_;
  std::optional<std::size_t> taken_lane_;
  std::uint64_t now_ns_ = 0;
  std::uint64_t read_count_ = 0;
  std::uint64_t damage_count_ = 0;
};

}  // namespace regprof
