#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/capture_options.h"
#include "capture/target/launcher.h"
#include "capture/target/task_watch.h"

namespace regprof {

/// The tasks that a Target names, found on this machine.
class LiveTarget {
 public:
  /// Forks the command, if there is one. Throws Error if a process, thread or cgroup does not exist.
  LiveTarget(const Target& target, const std::string& user);

  /// Null without a command.
  [[nodiscard]] Launcher* command() { return command_ ? &*command_ : nullptr; }
  [[nodiscard]] const TaskWatch& command_watch() const { return *command_watch_; }

  /// Whether the command is what is recorded, and not just a timer.
  [[nodiscard]] bool is_launched() const { return !target_.is_attached(); }
  [[nodiscard]] bool is_cpu_wide() const { return target_.is_cpu_wide(); }
  /// -1 unless the target is a cgroup.
  [[nodiscard]] int cgroup_fd() const { return cgroup_.get(); }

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
  std::vector<std::uint32_t> whole_processes_;
  std::vector<std::uint32_t> lone_threads_;
  std::vector<std::uint32_t> lone_threads_processes_;
  std::vector<TaskWatch> watches_;
  std::string cgroup_folder_;
  FileDescriptor cgroup_;
  std::optional<Launcher> command_;
  std::optional<TaskWatch> command_watch_;
};

}  // namespace regprof
