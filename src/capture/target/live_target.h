#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "capture/capture_options.h"
#include "capture/target/command_cgroup.h"
#include "capture/target/launcher.h"
#include "capture/target/process_tree.h"
#include "capture/target/task_watch.h"

namespace regprof {

/// The tasks that a Target names, found on this machine.
class LiveTarget {
 public:
  /// Forks the command, if there is one, with `variables` added to its environment. Throws Error if the cgroup does not
  /// exist, or none of the named tasks.
  LiveTarget(const Target& target, const std::string& user, Diagnostics& diagnostics,
             const std::vector<std::string>& variables = {});

  /// Null without a command.
  [[nodiscard]] Launcher* command() { return command_ ? &*command_ : nullptr; }
  [[nodiscard]] const TaskWatch& command_watch() const { return *command_watch_; }

  /// Whether the command is what is recorded, and not just a timer.
  [[nodiscard]] bool is_launched() const { return !target_.is_attached(); }
  [[nodiscard]] bool is_cpu_wide() const { return target_.is_cpu_wide(); }
  /// -1 unless the target is a cgroup.
  [[nodiscard]] int cgroup_fd() const { return cgroup_.get(); }
  /// That of the target, or of the command's own cgroup. Empty if there is neither.
  [[nodiscard]] const std::string& cgroup_folder() const {
    return command_cgroup_ ? command_cgroup_->folder() : cgroup_folder_;
  }

  /// Starts to give a launched command a cgroup of its own, where that can be done.
  void begin_command_cgroup() { command_cgroup_ = CommandCgroup::make(whole_processes_.front(), cgroup_obstacle_); }
  /// Waits until the command is in it. Returns `shared`, or else why there is none.
  TimerSharing finish_command_cgroup();
  /// Null if there is none.
  [[nodiscard]] const CommandCgroup* command_cgroup() const { return command_cgroup_.get(); }

  [[nodiscard]] bool has_subprocesses() const { return target_.subprocesses && !target_.pids.empty(); }
  /// Adds the descendants of `parents` that are new since the last look to `whole_processes`, and returns them, each
  /// after its parent. No other thread may be using the target.
  std::vector<std::uint32_t> adopt_new_subprocesses(std::span<const std::uint32_t> parents);
  [[nodiscard]] bool is_forbidden_subprocess(std::uint32_t pid) const { return forbidden_subprocesses_.contains(pid); }
  /// Tells the user how many running descendants are recorded, and which are not.
  void report_subprocesses() const;

  /// The processes whose mappings matter, at this moment.
  [[nodiscard]] std::vector<std::uint32_t> processes() const;
  /// Those of them that are recorded with all their threads and future children.
  [[nodiscard]] const std::vector<std::uint32_t>& whole_processes() const { return whole_processes_; }
  /// Threads that are recorded without their siblings and children.
  [[nodiscard]] const std::vector<std::uint32_t>& lone_threads() const { return lone_threads_; }
  [[nodiscard]] const std::vector<std::uint32_t>& lone_threads_processes() const { return lone_threads_processes_; }

  /// Once the command has ended, or all the processes and threads that were named.
  [[nodiscard]] bool has_ended() const;
  /// Descriptors that become readable when one of those ends.
  [[nodiscard]] std::vector<int> end_descriptors() const;

 private:
  void find_tasks();

  Target target_;
  Diagnostics& diagnostics_;
  std::vector<std::uint32_t> whole_processes_;
  DescendantFinder descendants_;
  std::size_t subprocess_count_ = 0;
  /// The descendants that this user may not sample.
  std::set<std::uint32_t> forbidden_subprocesses_;
  std::vector<std::uint32_t> lone_threads_;
  std::vector<std::uint32_t> lone_threads_processes_;
  std::vector<TaskWatch> watches_;
  std::string cgroup_folder_;
  FileDescriptor cgroup_;
  /// It is removed after a command that never ran has been ended.
  std::unique_ptr<CommandCgroup> command_cgroup_;
  TimerSharing cgroup_obstacle_ = TimerSharing::declined;
  std::optional<Launcher> command_;
  std::optional<TaskWatch> command_watch_;
};

}  // namespace regprof
