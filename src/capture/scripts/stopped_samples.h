#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include "capture/capture_options.h"
#include "capture/session/owned_record.h"

namespace regprof {

/// One of the session's events, as it is opened a second time for each thread that is to be stopped.
struct StoppingEvent {
  const Event* delivered = nullptr;
  /// Its samples have no user state, which is read from the stopped thread.
  Event written;
  /// How many samples of the session's own event there are for each of this one.
  std::uint64_t thinning = 1;
};

/// The samples of stopped threads, on their way into the session's stream, where they stand for those that the kernel
/// took of the same threads.
class StoppedSamples {
 public:
  /// Both outlive this object.
  StoppedSamples(const CaptureOptions& options, const std::deque<Event>& events);

  [[nodiscard]] const CaptureOptions& options() const { return options_; }
  /// Those that can be sampled this way.
  [[nodiscard]] const std::vector<StoppingEvent>& events() const { return events_; }
  /// Such as ", 249 times a second; -F sets that". Empty if it is the session's rate.
  [[nodiscard]] std::string describe_rate() const;

  // Any thread may call these.

  /// From now on a thread's stopping events run.
  void begin_thread(std::uint32_t tid);
  /// Dates the sample. It is left out while too many wait, and the kernel's own samples then count again.
  void add(const Record& sample);

  // These belong to the consumer.

  [[nodiscard]] std::optional<OwnedRecord> take_until(std::uint64_t time_ns);
  [[nodiscard]] bool supersedes(const Record& record);
  void forget(std::uint32_t tid);

 private:
  struct Entry {
    std::uint64_t time_ns = 0;
    std::uint32_t tid = 0;
    /// None where the thread begins.
    std::optional<OwnedRecord> sample;
    std::size_t bytes = 0;
  };

  const CaptureOptions& options_;
  std::vector<StoppingEvent> events_;
  std::mutex mutex_;
  std::deque<Entry> queue_;
  /// Saves the consumer the lock, for nearly every record.
  std::atomic<std::size_t> queued_bytes_ = 0;
  /// By tid and event, how many of the kernel's samples have been left out since the thread was last stopped.
  absl::flat_hash_map<std::pair<std::uint32_t, const Event*>, std::uint64_t> superseded_;
};

}  // namespace regprof
