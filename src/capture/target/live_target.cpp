#include "capture/target/live_target.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>

#include "base/text/escape.h"
#include "capture/events/kernel_access.h"
#include "capture/target/cgroup.h"
#include "capture/target/procfs.h"
#include "regprof/error.h"

namespace regprof {
namespace {

bool lists(const std::vector<std::uint32_t>& ids, std::uint32_t id) { return std::ranges::find(ids, id) != ids.end(); }

std::string first_few(std::span<const std::string> items) {
  constexpr std::size_t kMostNamed = 3;
  const std::size_t named = std::min(items.size(), kMostNamed);
  return fmt::format("{}{}", fmt::join(items.first(named), ", "),
                     named < items.size() ? fmt::format(" and {} more", items.size() - named) : "");
}

std::string describe_processes(const std::vector<std::uint32_t>& pids) {
  std::vector<std::string> names;
  names.reserve(pids.size());
  for (const std::uint32_t pid : pids) {
    const std::string name = status_field(std::to_string(pid), "Name");
    names.push_back(name.empty() ? std::to_string(pid) : fmt::format("{} ({})", pid, printable(name)));
  }
  return first_few(names);
}

std::string count_of_subprocesses(std::size_t count) {
  return fmt::format("{} running subprocess{}", count, count == 1 ? "" : "es");
}

/// As it is if it runs as another user, or runs a setuid program.
bool is_forbidden(std::uint32_t pid) {
  const perf_event_attr attr = software_event(PERF_COUNT_SW_DUMMY);
  return !open_perf_event(attr, {.id = static_cast<int>(pid)}, -1) && (errno == EACCES || errno == EPERM);
}

}  // namespace

LiveTarget::LiveTarget(const Target& target, const std::string& user, Diagnostics& diagnostics,
                       const std::vector<std::string>& variables)
    : target_(target), diagnostics_(diagnostics) {
  if (target.is_attached() && !proc_shows_our_pids()) {
    throw Error("/proc does not show regprof's pid namespace",
                "Mount a fresh /proc in it, as `unshare --mount-proc` does, or record from outside.");
  }
  find_tasks();
  if (!target.cgroup.empty()) {
    cgroup_folder_ = find_cgroup(target.cgroup);
    cgroup_ = FileDescriptor(open(cgroup_folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!cgroup_) {
      throw Error(fmt::format("cannot open {}: {}", cgroup_folder_, errno_text(errno)), "Run regprof with sudo.");
    }
  }
  if (target.command.empty()) return;
  const auto pid = static_cast<std::uint32_t>(command_.emplace(target.command, user, variables).pid());
  command_watch_ = TaskWatch::of_process(pid);
  if (is_launched()) whole_processes_.push_back(pid);
}

void LiveTarget::find_tasks() {
  std::vector<std::string> absent;
  const auto keep_if_running = [&](TaskWatch watch) {
    if (watch.has_ended()) return false;
    watches_.push_back(std::move(watch));
    return true;
  };
  for (const std::uint32_t named : target_.pids) {
    const auto pid = process_of(named);
    if (pid && lists(whole_processes_, *pid)) continue;
    if (pid && keep_if_running(TaskWatch::of_process(*pid))) {
      whole_processes_.push_back(*pid);
    } else {
      absent.push_back(fmt::format("process {}", named));
    }
  }
  if (has_subprocesses()) adopt_new_subprocesses(whole_processes_);
  for (const std::uint32_t tid : target_.tids) {
    const auto pid = process_of(tid);
    if (pid && (lists(whole_processes_, *pid) || lists(lone_threads_, tid))) continue;
    if (pid && keep_if_running(TaskWatch::of_thread(tid))) {
      lone_threads_.push_back(tid);
      if (!lists(lone_threads_processes_, *pid)) lone_threads_processes_.push_back(*pid);
    } else {
      absent.push_back(fmt::format("thread {}", tid));
    }
  }
  if (absent.empty()) return;
  if (watches_.empty()) {
    throw Error(fmt::format("there is no running {}", absent.front()),
                "Check the number with `ps -eLf`. It is the one in regprof's own pid namespace.");
  }
  // A list from pgrep is stale as soon as it is printed.
  diagnostics_.warn(fmt::format("there is no running {}, so only the others are recorded", first_few(absent)));
}

std::vector<std::uint32_t> LiveTarget::adopt_new_subprocesses(std::span<const std::uint32_t> parents) {
  std::vector<std::uint32_t> adopted;
  for (const std::uint32_t pid : descendants_.find_new(parents)) {
    if (is_forbidden(pid)) {
      forbidden_subprocesses_.insert(pid);
    } else {
      adopted.push_back(pid);
    }
  }
  whole_processes_.insert(whole_processes_.end(), adopted.begin(), adopted.end());
  subprocess_count_ += adopted.size();
  return adopted;
}

void LiveTarget::report_subprocesses() const {
  if (target_.pids.empty()) return;
  if (has_subprocesses()) {
    diagnostics_.notice(fmt::format("found {}", count_of_subprocesses(subprocess_count_)));
    if (forbidden_subprocesses_.empty()) return;
    diagnostics_.warn(
        fmt::format("this user may not sample {}: {}. Run regprof with sudo to record all.",
                    count_of_subprocesses(forbidden_subprocesses_.size()),
                    describe_processes({forbidden_subprocesses_.begin(), forbidden_subprocesses_.end()})));
    return;
  }
  std::vector<std::uint32_t> left_out = DescendantFinder().find_new(whole_processes_);
  std::erase_if(left_out, [&](std::uint32_t pid) { return lists(lone_threads_processes_, pid); });
  if (left_out.empty()) return;
  diagnostics_.warn(fmt::format("-p leaves out {}: {}. Add --subprocesses to record all.",
                                count_of_subprocesses(left_out.size()), describe_processes(left_out)));
}

TimerSharing LiveTarget::finish_command_cgroup() {
  if (command_cgroup_ && !command_cgroup_->wait_for_move()) command_cgroup_.reset();
  return command_cgroup_ ? TimerSharing::shared : cgroup_obstacle_;
}

std::vector<std::uint32_t> LiveTarget::processes() const {
  if (cgroup_) return processes_in_cgroup(cgroup_folder_);
  if (target_.all_processes) return running_processes();
  std::vector<std::uint32_t> pids = whole_processes_;
  pids.insert(pids.end(), lone_threads_processes_.begin(), lone_threads_processes_.end());
  return pids;
}

bool LiveTarget::has_ended() const {
  if (command_watch_ && command_watch_->has_ended()) return true;
  return !watches_.empty() && std::ranges::all_of(watches_, &TaskWatch::has_ended);
}

std::vector<int> LiveTarget::end_descriptors() const {
  std::vector<int> descriptors;
  if (command_watch_) descriptors.push_back(command_watch_->fd());
  for (const TaskWatch& watch : watches_) descriptors.push_back(watch.fd());
  return descriptors;
}

}  // namespace regprof
