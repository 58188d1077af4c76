#pragma once

#include "runtimes/dotnet/diagnostics/code_log.h"
#include "runtimes/dotnet/diagnostics/diagnostics_socket.h"

namespace regprof::dotnet {

/// The runtime's events for the methods that it compiles, from an EventPipe session of its own. The methods that were
/// there before come from the rundown with which a second session ends.
class EventLog final : public CodeLog {
 public:
  /// Throws Error if the runtime starts no session.
  EventLog(const ProcessFolder& process, DiagnosticsSocket socket, RuntimeVersion version);
  ~EventLog() override;

  [[nodiscard]] std::vector<JitMethod> read() override;
  [[nodiscard]] bool is_complete() const override { return !rundown_; }
  [[nodiscard]] std::chrono::milliseconds delay() const override;
  [[nodiscard]] bool was_closed() override;

 private:
  class Session;

  const ProcessFolder& process_;
  DiagnosticsSocket socket_;
  std::unique_ptr<Session> live_;
  /// Null once it has been read.
  std::unique_ptr<Session> rundown_;
  bool has_given_all_ = false;
};

}  // namespace regprof::dotnet
