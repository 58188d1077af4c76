// In order of preference: a perf map or a jitdump that the runtime writes already; a perf map that regprof asks for;
// and an event session, which costs the process more and lags. A jitdump is never asked for, because the runtime does
// not close it again, and 10.0.0 to 10.0.11 stop writing it after a few records.

#include "runtimes/dotnet/diagnostics/code_log.h"

#include <fmt/format.h>
#include <sys/statvfs.h>

#include "base/byte_reader.h"
#include "base/text/escape.h"
#include "runtimes/dotnet/diagnostics/event_log.h"
#include "runtimes/dotnet/diagnostics/map_log.h"

namespace regprof::dotnet {
namespace {

bool is_writable_folder(const ProcessFolder& process, const std::string& path) {
  struct statvfs status{};
  return fstatvfs(process.locate(path).get(), &status) == 0 && (status.f_flag & ST_RDONLY) == 0;
}

[[noreturn]] void explain_missing_socket(const ProcessFolder& process) {
  for (const std::string_view name : {"EnableDiagnostics", "EnableDiagnostics_IPC"}) {
    if (process.setting(name) != "0") continue;
    throw Error(fmt::format("its diagnostics socket is turned off by DOTNET_{}=0", name),
                "Start it without that, or with DOTNET_PerfMapEnabled=3 too.");
  }
  const std::string folder = process.variable("TMPDIR").value_or("/tmp");
  if (!is_writable_folder(process, folder) && process.locate("/") && process.is_running()) {
    throw Error(fmt::format("it has no diagnostics socket, since it cannot write to {}", printable(folder)),
                "Start it with TMPDIR set to a folder that it can write to.");
  }
  throw CodeLog::Unavailable("regprof cannot reach its diagnostics socket",
                             "Start it with DOTNET_PerfMapEnabled=3, and run regprof as its user or with sudo.");
}

/// It also shows that the runtime answers, before it gets a command that would have to be undone. Zero if the runtime
/// does not tell, as before .NET 6 or with a very long command line.
RuntimeVersion ask_for_version(const ProcessFolder& process, DiagnosticsSocket& socket) {
  std::optional<Request> request = socket.send(Command::process_info_2);
  if (!request) explain_missing_socket(process);
  const std::optional<Reply> reply = request->wait(kReplyTimeout);
  if (!reply || reply->payload.empty()) {
    throw CodeLog::Unavailable("it does not answer at its diagnostics socket",
                               "Start it with DOTNET_PerfMapEnabled=3.");
  }
  return parse_runtime_version(reply->payload).value_or(RuntimeVersion{});
}

bool may_ask_for_perf_map(RuntimeVersion version) {
  // These can deadlock while they write one, if a collection meets two threads that make stubs: dotnet/runtime#128401.
  const bool can_deadlock = version >= RuntimeVersion{10, 0, 0} && version < RuntimeVersion{10, 0, 12};
  return version.major_number >= 8 && !can_deadlock;
}

}  // namespace

std::unique_ptr<CodeLog> open_code_log(const ProcessFolder& process) {
  const FileDescriptor turn = MapLog::take_turn(process);
  const std::vector<ProcessFolder::OpenFile> files = process.open_files();
  if (std::unique_ptr<CodeLog> log = MapLog::find(process, files)) return log;

  std::optional<DiagnosticsSocket> socket = DiagnosticsSocket::find(process, files);
  if (!socket) explain_missing_socket(process);
  const RuntimeVersion version = ask_for_version(process, *socket);
  if (std::unique_ptr<CodeLog> log = may_ask_for_perf_map(version) ? MapLog::turn_on(process, *socket) : nullptr)
    return log;
  return std::make_unique<EventLog>(process, std::move(*socket), version);
}

}  // namespace regprof::dotnet
