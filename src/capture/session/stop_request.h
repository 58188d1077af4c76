#pragma once

#include <atomic>
#include <csignal>
#include <utility>
#include <vector>

#include "base/os/file.h"

namespace regprof {

/// A request to end the recording, from any thread or from a signal.
class StopRequest {
 public:
  StopRequest();
  StopRequest(const StopRequest&) = delete;
  StopRequest& operator=(const StopRequest&) = delete;
  ~StopRequest();

  /// From now on, the signals that end a program raise it. Only one at a time catches them.
  void catch_signals();
  void raise();
  /// Wakes the thread that waits, without asking it to stop.
  void nudge() const;
  /// For the thread that waits. It makes `fd()` unreadable again.
  [[nodiscard]] bool is_raised() const;
  /// Readable after a request or a nudge.
  [[nodiscard]] int fd() const { return fd_.get(); }

  [[nodiscard]] bool came_by_signal() const { return signal_count() != 0; }
  /// Signals that come together count once: `timeout` sends one to its child and another to the process group.
  [[nodiscard]] unsigned signal_count() const;
  /// The last signal that another process sent, once; or zero. Those from the terminal reach the command anyway.
  int take_sent_signal();

 private:
  FileDescriptor fd_;
  std::atomic<bool> is_raised_ = false;
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace regprof
