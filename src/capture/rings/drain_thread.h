#pragma once

#include <poll.h>

#include <thread>

#include "capture/rings/ring_drain.h"
#include "capture/session/stop_request.h"

namespace regprof {

/// The thread that sleeps on the rings, drains them, keeps the delay and the duration, and ends the recording.
class DrainThread {
 public:
  struct Parts {
    const CaptureOptions& options;
    const LiveTarget& target;
    const std::vector<CpuRings>& rings;
    EventSet& events;
    RingDrain& drain;
    UsageMeter& meter;
    BatchQueue& queue;
    StopRequest& stop;
    /// Called on the thread when the recording ends, before the last records are drained.
    std::function<void()> on_end;
    /// How long samples may now wait in the rings. It is asked on the thread.
    std::function<std::uint64_t()> longest_wait_ns;
  };

  explicit DrainThread(Parts parts);
  DrainThread(const DrainThread&) = delete;
  DrainThread& operator=(const DrainThread&) = delete;
  /// Ends the recording.
  ~DrainThread();

  /// Starts sampling, now or after the delay, and with it the duration. Until then the recording does not end by
  /// itself.
  void begin();
  /// Waits for the recording's end.
  void join();

 private:
  void watch_rings();
  void run();
  void drain_until_end();
  /// False if the recording is to end.
  bool sleep(std::uint64_t wake_ns, bool wakes_for_tracking);

  Parts parts_;
  std::vector<pollfd> watched_;
  std::size_t first_ring_ = 0;
  /// When sampling is to start. Zero until `begin`.
  std::atomic<std::uint64_t> start_ns_ = 0;
  std::thread thread_;
};

}  // namespace regprof
