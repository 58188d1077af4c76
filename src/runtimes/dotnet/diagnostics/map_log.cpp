#include "runtimes/dotnet/diagnostics/map_log.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/text/text.h"
#include "runtimes/dotnet/diagnostics/map_folders.h"
#include "runtimes/dotnet/method_names.h"

namespace regprof::dotnet {
namespace {

using OpenFile = ProcessFolder::OpenFile;

/// For names such as "perf-7.map", whatever follows.
bool is_named(const OpenFile& file, std::string_view before_pid, std::string_view after_pid) {
  const std::string_view name = base_name(file.path);
  const std::size_t end = name.find_first_not_of("0123456789", before_pid.size());
  return name.starts_with(before_pid) && end != std::string_view::npos && end > before_pid.size() &&
         name.substr(end).starts_with(after_pid);
}

bool is_perf_map(const OpenFile& file) { return is_named(file, "perf-", ".map"); }
bool is_jitdump_file(const OpenFile& file) { return is_named(file, "jit-", ".dump"); }

/// A runtime that is stopped finds the command when it goes on.
void turn_off(DiagnosticsSocket& socket) {
  if (std::optional<Request> request = socket.send(Command::disable_perf_map))
    std::ignore = request->wait(kReplyTimeout);
}

}  // namespace

FileDescriptor MapLog::take_turn(const ProcessFolder& process) {
  FileDescriptor lock(open(process.path_of("fd").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  constexpr std::chrono::milliseconds kPause{2};
  for (auto waited = kPause; lock && waited < kListingTimeout; waited += kPause) {
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    std::this_thread::sleep_for(kPause);
  }
  return lock;
}

std::unique_ptr<MapLog> MapLog::find(const ProcessFolder& process, std::span<const OpenFile> files) {
  auto found = std::ranges::find_if(files, is_perf_map);
  if (found == files.end()) found = std::ranges::find_if(files, is_jitdump_file);
  FileDescriptor file = found != files.end() ? process.reopen(*found) : FileDescriptor();
  if (!file) return nullptr;
  const bool is_ours = found->path.ends_with(fmt::format("{} (deleted)", MapFolders::kTakenMark));
  auto log = std::make_unique<MapLog>(process, std::move(file), is_ours);
  if (is_jitdump_file(*found)) log->dump_parser_.emplace();
  return log;
}

std::unique_ptr<MapLog> MapLog::turn_on(const ProcessFolder& process, DiagnosticsSocket& socket) {
  constexpr std::array<std::byte, 4> kPerfMapOnly{std::byte{3}};
  MapFolders folders(process, socket.own_pid());
  std::optional<Request> listing =
      folders.are_clear() ? socket.send(Command::enable_perf_map, kPerfMapOnly) : std::nullopt;
  if (!listing) return nullptr;
  std::ignore = listing->wait(kListingTimeout);
  FileDescriptor file = folders.take_map(socket.user());
  if (!file) {
    turn_off(socket);
    return nullptr;
  }
  auto log = std::make_unique<MapLog>(process, std::move(file), true);
  log->listing_ = std::move(listing);
  return log;
}

MapLog::MapLog(const ProcessFolder& process, FileDescriptor file, bool is_ours)
    : process_(process), is_ours_(is_ours), file_(std::move(file)) {
  if (is_ours_) flock(file_.descriptor(), LOCK_SH | LOCK_NB);
}

// NOLINTNEXTLINE(bugprone-exception-escape): fmt throws only for a wrong format, which would not compile.
MapLog::~MapLog() {
  if (!is_ours_ || !process_.is_running()) return;
  const FileDescriptor turn = take_turn(process_);
  const bool is_last_reader = flock(file_.descriptor(), LOCK_EX | LOCK_NB) == 0;
  flock(file_.descriptor(), LOCK_UN);
  if (!is_last_reader || was_closed()) return;
  // The command also ends a jitdump, which somebody may have turned on since.
  const std::vector<OpenFile> files = process_.open_files();
  if (std::ranges::any_of(files, is_jitdump_file)) return;
  if (std::optional<DiagnosticsSocket> socket = DiagnosticsSocket::find(process_, files)) turn_off(*socket);
}

std::vector<JitMethod> MapLog::read() {
  if (listing_ && listing_->wait({})) listing_.reset();
  std::vector<JitMethod> methods;
  const auto add = [&](const auto& functions) {
    for (const JitFunction& function : functions)
      methods.push_back({function.range, method_name_in_map(function.name), is_stub_in_map(function.name)});
  };
  while (true) {
    const GrowingFile::News news = file_.read();
    std::string_view used = news.bytes;
    if (dump_parser_) {
      if (news.is_from_start) dump_parser_.emplace();
      JitTable table;
      used = used.substr(0, dump_parser_->parse(bytes_of(used), table));
      add(table.functions());
    } else {
      used = used.substr(0, used.rfind('\n') + 1);
      add(parse_perf_map(used).functions);
    }
    file_.consume(used);
    if ((dump_parser_ && dump_parser_->is_damaged()) || (used.empty() && !news.reaches_end))
      throw Error("the file in which it lists them is damaged", "Start it anew.");
    if (news.reaches_end) return methods;
  }
}

bool MapLog::was_closed() {
  if (descriptor_ && process_.still_has(*descriptor_)) return false;
  struct stat ours{};
  fstat(file_.descriptor(), &ours);
  const std::vector<OpenFile> files = process_.open_files();
  for (const OpenFile& file : files) {
    struct stat theirs{};
    if (!is_perf_map(file) && !is_jitdump_file(file)) continue;
    if (stat(process_.path_of("fd/" + file.number).c_str(), &theirs) != 0) continue;
    if (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino) continue;
    descriptor_ = file;
    return false;
  }
  // A process that is exiting has closed it too, but the file then lacks nothing.
  return DiagnosticsSocket::find(process_, files).has_value();
}

}  // namespace regprof::dotnet
