#include "capture/target/process_tree.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/os/file.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

/// More CPU time than a fork needs, apart from copying the address space.
constexpr std::uint64_t kRestOfForkNs = 500'000;
/// A thread can wait long for a CPU or a disk, and is seldom in a fork then.
constexpr std::uint64_t kLongestForkWaitNs = 100'000'000;

/// Reading a command line takes the address space's lock, which a fork holds while it copies.
void wait_for_address_space(std::uint32_t pid) {
  const FileDescriptor file = open_regular_file(fmt::format("/proc/{}/cmdline", pid));
  char first = 0;
  std::ignore = read(file.get(), &first, 1);
}

bool may_be_forking(const std::string& task_folder) {
  const std::optional<TaskStat> stat = parse_task_stat(read_file(task_folder + "/stat").value_or(""));
  return stat && stat->is_busy;
}

std::uint64_t run_time_ns(const std::string& task_folder) {
  const std::string text = read_file(task_folder + "/schedstat").value_or("");
  std::string_view fields = text;
  return parse_unsigned(take_word(fields)).value_or(0);
}

}  // namespace

std::vector<std::uint32_t> DescendantFinder::find_new(std::span<const std::uint32_t> ancestors) {
  if (ancestors.empty()) return {};
  seen_.insert(ancestors.begin(), ancestors.end());
  seen_.insert(static_cast<std::uint32_t>(getpid()));
  // Not every kernel has /proc/PID/task/TID/children, and it skips children while others exit.
  absl::flat_hash_map<std::uint32_t, std::vector<std::uint32_t>> children;
  for (const std::uint32_t pid : running_processes()) {
    if (!seen_.insert(pid).second) continue;
    const std::optional<TaskStat> stat = parse_task_stat(read_file(fmt::format("/proc/{}/stat", pid)).value_or(""));
    if (stat && !stat->has_process_ended()) children[stat->parent_pid].push_back(pid);
  }

  std::vector<std::uint32_t> family(ancestors.begin(), ancestors.end());
  for (std::size_t next = 0; next < family.size(); ++next) {
    std::ranges::copy(children[family[next]], std::back_inserter(family));
  }
  return {family.begin() + std::ssize(ancestors), family.end()};
}

void wait_for_forks_of(std::span<const std::uint32_t> pids) {
  struct BusyThread {
    std::string folder;
    std::uint64_t done_at_run_time_ns = 0;
  };
  std::vector<BusyThread> busy;
  for (const std::uint32_t pid : pids) {
    wait_for_address_space(pid);
    for (const std::uint32_t tid : threads_of(pid)) {
      const std::string folder = fmt::format("/proc/{}/task/{}", pid, tid);
      if (may_be_forking(folder)) busy.push_back({folder, run_time_ns(folder) + kRestOfForkNs});
    }
  }
  for (const std::uint64_t end_ns = monotonic_ns() + kLongestForkWaitNs; !busy.empty() && monotonic_ns() < end_ns;) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    std::erase_if(busy, [](const BusyThread& thread) {
      return !may_be_forking(thread.folder) || run_time_ns(thread.folder) >= thread.done_at_run_time_ns;
    });
  }
}

}  // namespace regprof
