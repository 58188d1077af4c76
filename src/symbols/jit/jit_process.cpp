#include "symbols/jit/jit_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ctime>

#include "base/os/output_file.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "binary/find/live_files.h"

namespace regprof {
namespace {

constexpr std::int64_t kNanosecondsInSecond = 1'000'000'000;

timespec clock_now(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now;
}

std::uint64_t monotonic_now_ns() {
  const timespec now = clock_now(CLOCK_MONOTONIC);
  return static_cast<std::uint64_t>(now.tv_sec * kNanosecondsInSecond + now.tv_nsec);
}

/// When a file was last written, on the samples' clock. Zero if that was not within the last hour.
std::uint64_t monotonic_write_time(const GrowingFile::News& news) {
  const timespec now = clock_now(CLOCK_REALTIME);
  if (news.modified_s > now.tv_sec || news.modified_s < now.tv_sec - 3600) return 0;
  const std::int64_t age = (now.tv_sec - news.modified_s) * kNanosecondsInSecond + now.tv_nsec - news.modified_ns;
  const std::uint64_t now_ns = monotonic_now_ns();
  return now_ns - std::min(now_ns, static_cast<std::uint64_t>(std::max<std::int64_t>(age, 0)));
}

/// The numbers on one line of /proc/PID/status.
std::vector<std::uint32_t> status_numbers(std::string_view status, std::string_view label) {
  std::vector<std::uint32_t> numbers;
  for (std::string_view line : split(status, '\n')) {
    if (take_word(line) != label) continue;
    while (const auto number = parse_unsigned(take_word(line))) numbers.push_back(static_cast<std::uint32_t>(*number));
  }
  return numbers;
}

/// In CLOCK_REALTIME seconds, rounded down generously.
std::optional<std::int64_t> process_start_time(std::uint32_t pid) {
  constexpr std::size_t kStartAfterName = 19;
  const std::string text = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const std::vector<std::string_view> fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  const auto ticks = fields.size() > kStartAfterName ? parse_unsigned(fields[kStartAfterName]) : std::nullopt;
  if (!ticks) return std::nullopt;
  const std::int64_t boot = clock_now(CLOCK_REALTIME).tv_sec - clock_now(CLOCK_BOOTTIME).tv_sec;
  return boot + static_cast<std::int64_t>(*ticks) / sysconf(_SC_CLK_TCK) - 2;
}

}  // namespace

JitProcess::JitProcess(std::uint32_t pid, const Options& options, JitTable& table, Diagnostics& diagnostics)
    : pid_(pid), options_(options), table_(table), diagnostics_(diagnostics), own_pid_(pid) {
  if (options_.live) inspect_process();
}

void JitProcess::inspect_process() {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid_)).value_or("");
  if (const auto pids = status_numbers(status, "NSpid:"); !pids.empty()) own_pid_ = pids.back();
  owners_ = status_numbers(status, "Uid:");
  started_s_ = process_start_time(pid_).value_or(options_.session_start_s - 1);

  FileDescriptor folder(
      open((live_task_folder(pid_) + "/root/tmp").c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat theirs{};
  struct stat ours{};
  if (!folder || fstat(folder.get(), &theirs) != 0) return;
  const bool is_ours = stat("/tmp", &ours) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
  if (!is_ours) temporary_folder_ = std::move(folder);
}

// Anyone can create a file in /tmp, and so put names of their choice into another user's profile.
bool JitProcess::is_from_owner(const FileDescriptor& file, const std::string& path) {
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return false;
  std::vector<std::uint32_t> owners =
      status_numbers(read_file(fmt::format("/proc/{}/status", pid_)).value_or(""), "Uid:");
  owners.insert(owners.end(), owners_.begin(), owners_.end());
  if (owners_.empty() || geteuid() != 0) {
    // Where the owner is not known, we trust whoever runs us.
    owners.insert(owners.end(), {0, geteuid(), sudo_id("SUDO_UID").value_or(0)});
  }
  if (std::ranges::find(owners, status.st_uid) != owners.end()) return true;
  diagnostics_.warn(
      fmt::format("{} is not used, because it belongs to user {}, who is not known to own process {}. If "
                  "you trust it, change its owner.",
                  printable(path), status.st_uid, pid_));
  return false;
}

void JitProcess::open_map() {
  const std::string name = fmt::format("/perf-{}.map", own_pid_);
  map_path_ = "/tmp" + name;
  FileDescriptor file;
  if (!options_.sysroot.empty()) file = open_regular_file(map_path_, options_.sysroot);
  if (!file) {
    file =
        open_regular_file(name, temporary_folder_ ? fmt::format("/proc/self/fd/{}", temporary_folder_.get()) : "/tmp");
  }
  // Maps are never removed, so one that is older than the process is that of an earlier one with its pid.
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || status.st_mtim.tv_sec < started_s_) return;
  if (is_from_owner(file, map_path_)) map_.emplace(std::move(file));
}

void JitProcess::add_dump(std::string_view path) {
  if (dump_) read_dump();
  dump_path_ = path;
  FileDescriptor file =
      open_regular_file(dump_path_, options_.live ? live_task_folder(pid_) + "/root" : options_.sysroot);
  if (!file && options_.live && !temporary_folder_) file = open_regular_file(dump_path_);
  if (is_from_owner(file, dump_path_)) dump_.emplace(std::move(file));
  is_finished_ = false;
}

void JitProcess::read_map(bool is_final) {
  while (true) {
    const GrowingFile::News news = map_->read();
    std::string_view text = news.bytes;
    if (!is_final || !news.reaches_end) text = text.substr(0, text.find_last_of("\r\n") + 1);
    if (text.empty()) return;
    map_->consume(text);

    PerfMap map = parse_perf_map(text);
    for (JitFunction& function : map.functions) function.from_ns = map_read_ns_;
    // A map has no times, but the file's own tells when its last line came.
    if (options_.live && news.reaches_end && !map.functions.empty()) {
      map.functions.back().from_ns = std::max(map_read_ns_, monotonic_write_time(news));
    }
    for (JitFunction& function : map.functions) table_.add(std::move(function));
    if (map.bad_lines > map.functions.size()) {
      diagnostics_.warn(
          fmt::format("{} has lines that are not \"START SIZE name\" in hex and UTF-8; they are left out", map_path_));
    }
  }
}

void JitProcess::read_dump() {
  while (true) {
    const GrowingFile::News news = dump_->read();
    if (news.is_from_start) dump_parser_ = {};
    const std::size_t used = dump_parser_.parse(bytes_of(news.bytes), table_);
    dump_->consume(std::string_view(news.bytes).substr(0, used));
    if (dump_parser_.is_damaged() || (used == 0 && !news.reaches_end)) {
      diagnostics_.warn(fmt::format("{} is damaged, so the rest of it gives no names", printable(dump_path_)));
      return dump_.reset();
    }
    if (news.reaches_end) return;
  }
}

void JitProcess::update() {
  if (is_finished_) return;
  is_finished_ =
      !options_.live || pid_ == 0 || pid_ > INT32_MAX || (kill(static_cast<pid_t>(pid_), 0) != 0 && errno == ESRCH);
  const std::uint64_t now_ns = monotonic_now_ns();
  if (map_ && map_->is_unlinked()) {
    read_map(true);
    map_.reset();
  }
  if (!map_) open_map();
  if (map_) read_map(is_finished_);
  if (dump_) read_dump();
  if (options_.live) map_read_ns_ = now_ns;
  if (!is_finished_) return;
  map_.reset();
  dump_.reset();
  temporary_folder_ = {};
}

}  // namespace regprof
