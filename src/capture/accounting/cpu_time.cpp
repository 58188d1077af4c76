#include "capture/accounting/cpu_time.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/file.h"
#include "base/text/text.h"
#include "model/time_account.h"

namespace regprof {
namespace {

std::uint64_t ticks_in_ns(std::string_view ticks) {
  static const std::uint64_t tick_ns = 1'000'000'000 / static_cast<std::uint64_t>(sysconf(_SC_CLK_TCK));
  return parse_unsigned(ticks).value_or(0) * tick_ns;
}

std::uint64_t timeval_in_ns(timeval time) {
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000L + time.tv_usec * 1000L);
}

std::optional<TaskTimes> read_task_times(const std::string& stat_path) {
  const std::string line = read_file(stat_path).value_or("");
  // The fields follow the task's name, which can hold anything.
  const std::vector<std::string_view> fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
  if (fields.size() < 20) return std::nullopt;
  return TaskTimes{.parent_pid = static_cast<std::uint32_t>(parse_unsigned(fields[1]).value_or(0)),
                   .start_ticks = parse_unsigned(fields[19]).value_or(0),
                   .own = {ticks_in_ns(fields[11]), ticks_in_ns(fields[12])},
                   .children = {ticks_in_ns(fields[13]), ticks_in_ns(fields[14])}};
}

}  // namespace

CpuTime CpuTime::since(CpuTime earlier) const {
  return {excess_of(user_ns, earlier.user_ns), excess_of(system_ns, earlier.system_ns)};
}

CpuTime CpuTime::scaled_to(std::uint64_t other_total_ns) const {
  const double system_share = static_cast<double>(system_ns) / std::max(static_cast<double>(total_ns()), 1.0);
  const auto system = static_cast<std::uint64_t>(system_share * static_cast<double>(other_total_ns));
  return {excess_of(other_total_ns, system), system};
}

std::optional<TaskTimes> process_times(std::uint32_t pid) { return read_task_times(fmt::format("/proc/{}/stat", pid)); }

std::optional<TaskTimes> thread_times(std::uint32_t tid) {
  return read_task_times(fmt::format("/proc/{0}/task/{0}/stat", tid));
}

std::optional<CpuTime> ended_child_time(std::uint32_t pid) {
  siginfo_t child{};
  rusage usage{};
  // Only the system call itself has the last argument.
  if (syscall(SYS_waitid, P_PID, pid, &child, WEXITED | WNOHANG | WNOWAIT, &usage) != 0 || child.si_pid == 0) {
    return std::nullopt;
  }
  return CpuTime{timeval_in_ns(usage.ru_utime), timeval_in_ns(usage.ru_stime)};
}

std::optional<CpuTime> cgroup_time(const std::string& folder) {
  const std::string stat = read_file(folder + "/cpu.stat").value_or("");
  std::optional<std::uint64_t> user_us;
  std::optional<std::uint64_t> system_us;
  for (std::string_view line : lines_of(stat)) {
    const std::string_view key = take_word(line);
    if (key == "user_usec") user_us = parse_unsigned(line);
    if (key == "system_usec") system_us = parse_unsigned(line);
  }
  if (!user_us || !system_us) return std::nullopt;
  return CpuTime{*user_us * 1000, *system_us * 1000};
}

MachineTimes machine_times(std::string_view stat, std::span<const int> cpus) {
  MachineTimes times;
  for (const std::string_view line : lines_of(stat)) {
    if (!line.starts_with("cpu")) break;
    // The name, then user, nice, system, idle, iowait, irq, softirq and steal.
    const std::vector<std::string_view> fields = split(line, ' ');
    const std::optional<std::uint64_t> cpu = parse_unsigned(fields[0].substr(3));
    const bool is_wanted = cpu ? std::ranges::count(cpus, static_cast<int>(*cpu)) != 0 : cpus.empty();
    if (!is_wanted || fields.size() < 9) continue;
    times.tasks += {ticks_in_ns(fields[1]) + ticks_in_ns(fields[2]), ticks_in_ns(fields[3])};
    times.stolen_ns += ticks_in_ns(fields[8]);
  }
  return times;
}

}  // namespace regprof
