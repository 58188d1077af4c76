#pragma once

#include <memory>
#include <string>

#include "base/diagnostics.h"
#include "capture/capture_options.h"
#include "perfdata/records/record_source.h"

namespace regprof {

/// Records from the running kernel. A thread of its own empties the kernel's rings, so the caller may be slow.
///
/// Each event has one id, and all events are in `info()` once the constructor returns. Their attrs describe the
/// samples as they are delivered: under BPF too they have STACK_USER, though a stack can be longer than any dump.
class LiveSession : public RecordSource {
 public:
  /// Opens everything, and leaves a command waiting before its exec. Throws Error with the cause and the remedy.
  LiveSession(const CaptureOptions& options, Diagnostics& diagnostics);
  /// A command that was never started does not run. One that still runs is left alone.
  ~LiveSession() override;

  /// Begins sampling. Throws Error if the command cannot be run.
  void start();

  /// Blocks, but gives a Heartbeat several times a second. Null once the target has ended, the duration is over, or
  /// a signal or `stop()` came, and everything up to then has been delivered.
  const Record* next() override;
  [[nodiscard]] bool has_backlog() const override;
  [[nodiscard]] const RecordingInfo& info() const override;

  /// Ends the recording soon. Any thread may call it.
  void stop();
  [[nodiscard]] bool was_signalled() const;
  /// How many signals have asked for an end.
  [[nodiscard]] unsigned signal_count() const;

  /// Waits for the command and gives its exit status, or 128 plus its signal; zero if there is no command. One that
  /// outlasts the duration, its target or `stop()` is sent SIGTERM, and ending by that counts as success.
  int wait();

  /// Such as "cpu-clock at 999 Hz, user and kernel code, stacks by BPF".
  [[nodiscard]] std::string description() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof
