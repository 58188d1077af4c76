#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "regprof/samples.h"

namespace regprof::inline v1 {

struct SessionOptions {
  /// A command to launch, or processes that run already, which can be the caller's own.
  std::vector<std::string> command;
  std::vector<std::uint32_t> pids;
  /// Each as `regprof record -e` takes it. None means cycles, or else cpu-clock.
  std::vector<std::string> events;
  std::uint64_t frequency_hz = 999;
  std::optional<std::chrono::nanoseconds> duration;
  LookupOptions lookup;
};

/// Samples running code. A thread of its own empties the kernel's buffers, and it installs no signal handler that
/// ends a recording. A caller that falls far behind with `next` loses samples, which are counted.
class REGPROF_API Session {
 public:
  /// Starts sampling. Throws Error, with the remedy, if the kernel refuses or the command cannot be run.
  explicit Session(const SessionOptions& options);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// Waits for the next sample, which is valid until the next call. Null once the target has ended, the duration is
  /// over or `stop` was called, and all samples up to then have been given.
  const CorrectedSample* next();

  /// The only call that another thread may make.
  void stop();

  /// After the last sample: the command's exit status, or 128 plus its signal. Zero without a command.
  int wait();

  [[nodiscard]] std::uint64_t lost() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof::inline v1
