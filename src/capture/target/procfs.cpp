#include "capture/target/procfs.h"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "base/os/file.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "regprof/error.h"

namespace regprof {
namespace {

std::optional<std::int64_t> parse_signed(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} ? std::optional(value) : std::nullopt;
}

std::vector<std::uint32_t> numbers_in_folder(const std::string& folder) {
  std::vector<std::uint32_t> numbers;
  for (const std::string& name : names_in_folder(folder)) {
    if (const auto number = parse_unsigned(name)) numbers.push_back(static_cast<std::uint32_t>(*number));
  }
  return numbers;
}

std::uint64_t time_namespace_offset_ns() {
  const std::string offsets = read_file("/proc/self/timens_offsets").value_or("");
  for (std::string_view line : lines_of(offsets)) {
    if (take_word(line) != "monotonic") continue;
    const auto seconds = static_cast<std::uint64_t>(parse_signed(take_word(line)).value_or(0));
    return seconds * 1'000'000'000 + parse_unsigned(take_word(line)).value_or(0);
  }
  return 0;
}

}  // namespace

std::vector<std::string> names_in_folder(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return names;
  while (const dirent* entry = readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

std::vector<std::uint32_t> running_processes() { return numbers_in_folder("/proc"); }

std::vector<std::uint32_t> threads_of(std::uint32_t pid) {
  return numbers_in_folder(fmt::format("/proc/{}/task", pid));
}

std::optional<TaskStat> parse_task_stat(std::string_view line) {
  // The fields follow the task's name, which can hold anything.
  const std::vector<std::string_view> fields = split(line.substr(line.rfind(')') + 1), ' ');
  constexpr std::size_t kThreadCountField = 17;
  if (fields.size() <= kThreadCountField) return std::nullopt;
  return TaskStat{.is_dead = fields[0] == "Z" || fields[0] == "X",
                  .is_busy = fields[0] == "R" || fields[0] == "D",
                  .parent_pid = static_cast<std::uint32_t>(parse_unsigned(fields[1]).value_or(0)),
                  .thread_count = parse_unsigned(fields[kThreadCountField]).value_or(0)};
}

std::string status_field(std::string_view task, std::string_view field) {
  // The kernel escapes a line feed in the task's name, but no other control character.
  const std::string status = read_file(fmt::format("/proc/{}/status", task)).value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(field) && line.substr(field.size()).starts_with(':')) {
      return std::string(trim(line.substr(field.size() + 1)));
    }
  }
  return {};
}

std::optional<std::uint32_t> process_of(std::uint32_t tid) {
  const auto pid = parse_unsigned(status_field(std::to_string(tid), "Tgid"));
  return pid ? std::optional(static_cast<std::uint32_t>(*pid)) : std::nullopt;
}

bool is_exiting(std::uint32_t tid) { return status_field(std::to_string(tid), "VmSize").empty(); }

bool proc_shows_our_pids() {
  std::array<char, 32> link{};
  return readlink("/proc/self", link.data(), link.size() - 1) > 0 && std::to_string(getpid()) == link.data();
}

std::optional<std::int64_t> kernel_setting(std::string_view name) {
  return parse_signed(read_file(fmt::format("/proc/sys/kernel/{}", name)).value_or(""));
}

std::uint64_t own_pid_namespace() {
  struct stat status{};
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

std::vector<int> parse_cpu_list(std::string_view list) {
  const auto refuse = [&] {
    return UsageError(fmt::format("'{}' is not a list of CPUs", list), "Give numbers and ranges, as in 0,2-3.");
  };
  std::vector<bool> is_listed;
  for (const std::string_view item : split(list, ',')) {
    const std::size_t dash = item.find('-');
    const auto first = parse_unsigned(trim(item.substr(0, dash)));
    const auto last = dash == std::string_view::npos ? first : parse_unsigned(trim(item.substr(dash + 1)));
    if (!first || !last || *first > *last || *last >= kMostCpus) throw refuse();
    is_listed.resize(std::max<std::size_t>(is_listed.size(), *last + 1));
    std::fill_n(is_listed.begin() + static_cast<int>(*first), *last - *first + 1, true);
  }
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < is_listed.size(); ++cpu) {
    if (is_listed[cpu]) cpus.push_back(static_cast<int>(cpu));
  }
  if (cpus.empty()) throw refuse();
  return cpus;
}

std::vector<int> online_cpus() {
  const auto list = read_file("/sys/devices/system/cpu/online");
  return parse_cpu_list(list ? std::string(trim(*list)) : fmt::format("0-{}", sysconf(_SC_NPROCESSORS_ONLN) - 1));
}

std::vector<int> possible_cpus() {
  const auto list = read_file("/sys/devices/system/cpu/possible");
  return list ? parse_cpu_list(trim(*list)) : online_cpus();
}

std::uint64_t kernel_clock_offset_ns() {
  static const std::uint64_t offset = -time_namespace_offset_ns();
  return offset;
}

std::uint64_t kernel_time_ns() { return monotonic_ns() + kernel_clock_offset_ns(); }

}  // namespace regprof
