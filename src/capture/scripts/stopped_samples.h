#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include "base/diagnostics.h"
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

/// What becomes of one of the kernel's samples.
enum class SampleFate : std::uint8_t {
  kept,
  /// The samples of its stopped thread stand for it.
  superseded,
  /// It fell in the kernel's work of stopping the thread, which is the cost of sampling.
  cost_of_stop,
};

/// The samples of stopped threads, on their way into the session's stream. There they stand for those that the kernel
/// takes of the same threads' user code, from a thread's first stop and for as long as more come. No time is counted
/// twice: a thread that is too brief to stop, or that blocks the signal, keeps the kernel's samples.
class StoppedSamples {
 public:
  /// All outlive this object.
  StoppedSamples(const CaptureOptions& options, const std::deque<Event>& events, Diagnostics& diagnostics);

  [[nodiscard]] const CaptureOptions& options() const { return options_; }
  [[nodiscard]] Diagnostics& diagnostics() const { return diagnostics_; }
  /// Those that can be sampled this way.
  [[nodiscard]] const std::vector<StoppingEvent>& events() const { return events_; }
  /// The end of a notice, which gives the rate. Empty if that is the session's.
  [[nodiscard]] std::string describe_rate() const;

  /// Dates the sample. It is left out while too many wait. Any thread may call this; the rest belong to the consumer.
  void add(const Record& sample);

  [[nodiscard]] std::optional<OwnedRecord> take_until(std::uint64_t time_ns);
  [[nodiscard]] SampleFate fate_of(const Record& record);
  void forget(std::uint32_t tid);

 private:
  struct Stop {
    std::uint64_t time_ns = 0;
    std::uint32_t tid = 0;
    std::size_t registers_hash = 0;
  };
  struct Entry {
    Stop stop;
    OwnedRecord sample;
    std::size_t bytes = 0;
  };
  struct Thread {
    Stop last_stop;
    /// How many more of the kernel's samples may be left out before its next stop.
    std::uint64_t allowance = 0;
  };

  [[nodiscard]] bool falls_in_stop(const RawSample& sample, const Stop& last_stop);

  const CaptureOptions& options_;
  Diagnostics& diagnostics_;
  std::vector<StoppingEvent> events_;
  std::mutex mutex_;
  std::deque<Entry> queue_;
  /// Saves the consumer the lock, for nearly every record.
  std::atomic<std::size_t> queued_bytes_ = 0;
  /// By tid and event.
  absl::flat_hash_map<std::pair<std::uint32_t, const Event*>, Thread> threads_;
};

}  // namespace regprof
