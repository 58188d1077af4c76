#pragma once

#include <optional>

#include "runtimes/dotnet/diagnostics/code_log.h"
#include "runtimes/dotnet/diagnostics/diagnostics_socket.h"
#include "runtimes/jit/growing_file.h"
#include "runtimes/jit/jit_formats.h"

namespace regprof::dotnet {

/// A perf map or a jitdump. The runtime writes a method there as soon as it has compiled it.
class MapLog final : public CodeLog {
 public:
  /// Two recorders that start or end at once take turns. This one's lasts as long as the descriptor.
  [[nodiscard]] static FileDescriptor take_turn(const ProcessFolder& process);
  /// One that is among the files that the process has open. Null if there is none.
  [[nodiscard]] static std::unique_ptr<MapLog> find(const ProcessFolder& process,
                                                    std::span<const ProcessFolder::OpenFile> files);
  /// Null, with all as it was, if the runtime has nowhere to write one.
  [[nodiscard]] static std::unique_ptr<MapLog> turn_on(const ProcessFolder& process, DiagnosticsSocket& socket);

  /// `is_ours` says that a recorder turned it on.
  MapLog(const ProcessFolder& process, FileDescriptor file, bool is_ours);
  ~MapLog() override;

  [[nodiscard]] std::vector<JitMethod> read() override;
  [[nodiscard]] bool is_complete() const override { return !listing_; }
  [[nodiscard]] std::chrono::milliseconds delay() const override { return {}; }
  [[nodiscard]] bool was_closed() override;

 private:
  const ProcessFolder& process_;
  /// Each recorder that reads a map of ours has a shared lock on it, and the last turns it off.
  bool is_ours_;
  GrowingFile file_;
  /// Only for a jitdump.
  std::optional<JitDumpParser> dump_parser_;
  /// The runtime replies once it has listed the methods that it had.
  std::optional<Request> listing_;
  std::optional<ProcessFolder::OpenFile> descriptor_;
};

}  // namespace regprof::dotnet
