#include "capture/target/process_tree.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/os/file.h"
#include "capture/target/procfs.h"

namespace regprof {

std::vector<std::uint32_t> descendants_of(std::span<const std::uint32_t> ancestors) {
  if (ancestors.empty()) return {};
  // Not every kernel has /proc/PID/task/TID/children, and it skips children while others exit.
  absl::flat_hash_map<std::uint32_t, std::vector<std::uint32_t>> children;
  for (const std::uint32_t pid : running_processes()) {
    const std::optional<TaskStat> stat = parse_task_stat(read_file(fmt::format("/proc/{}/stat", pid)).value_or(""));
    if (stat && !stat->has_process_ended()) children[stat->parent_pid].push_back(pid);
  }

  absl::flat_hash_set<std::uint32_t> seen(ancestors.begin(), ancestors.end());
  seen.insert(static_cast<std::uint32_t>(getpid()));
  std::vector<std::uint32_t> family(ancestors.begin(), ancestors.end());
  for (std::size_t next = 0; next < family.size(); ++next) {
    for (const std::uint32_t child : children[family[next]]) {
      if (seen.insert(child).second) family.push_back(child);
    }
  }
  return {family.begin() + std::ssize(ancestors), family.end()};
}

void wait_for_forks_of(std::span<const std::uint32_t> pids) {
  // Reading a command line takes the address space's lock, which a fork holds while it copies.
  for (const std::uint32_t pid : pids) {
    const FileDescriptor file = open_regular_file(fmt::format("/proc/{}/cmdline", pid));
    char first = 0;
    std::ignore = read(file.get(), &first, 1);
  }
}

}  // namespace regprof
