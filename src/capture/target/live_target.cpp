#include "capture/target/live_target.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "capture/target/cgroup.h"
#include "capture/target/procfs.h"
#include "regprof/error.h"

namespace regprof {
namespace {

bool lists(const std::vector<std::uint32_t>& ids, std::uint32_t id) { return std::ranges::find(ids, id) != ids.end(); }

Error no_such_task(std::string_view kind, std::uint32_t id) {
  return Error(fmt::format("there is no running {} {}", kind, id),
               "Check the number with `ps -eLf`. It is the one in regprof's own pid namespace.");
}

}  // namespace

LiveTarget::LiveTarget(const Target& target, const std::string& user) : target_(target) {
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
  const auto pid = static_cast<std::uint32_t>(command_.emplace(target.command, user).pid());
  command_watch_ = TaskWatch::of_process(pid);
  if (is_launched()) whole_processes_.push_back(pid);
}

void LiveTarget::find_tasks() {
  for (const std::uint32_t named : target_.pids) {
    const auto pid = process_of(named);
    if (pid && lists(whole_processes_, *pid)) continue;
    if (!pid || watches_.emplace_back(TaskWatch::of_process(*pid)).has_ended()) throw no_such_task("process", named);
    whole_processes_.push_back(*pid);
  }
  for (const std::uint32_t tid : target_.tids) {
    const auto pid = process_of(tid);
    if (pid && (lists(whole_processes_, *pid) || lists(lone_threads_, tid))) continue;
    if (!pid || watches_.emplace_back(TaskWatch::of_thread(tid)).has_ended()) throw no_such_task("thread", tid);
    lone_threads_.push_back(tid);
    if (!lists(lone_threads_processes_, *pid)) lone_threads_processes_.push_back(*pid);
  }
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
