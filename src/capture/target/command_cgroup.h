#pragma once

#include <memory>
#include <string>

#include "base/os/file.h"
#include "model/capture_facts.h"

namespace regprof {

/// A cgroup for one command, below the one that it would have run in, so that it keeps that one's limits. An event on
/// a cgroup has one timer for each CPU, which goes on from task to task, so a short task gets its share of samples.
///
/// A helper process removes the cgroup even if this one is killed. What still runs goes back to the parent cgroup.
class CommandCgroup {
 public:
  /// Starts to move the process in. Null if that cannot or should not be done, and then `obstacle` says why.
  static std::unique_ptr<CommandCgroup> make(std::uint32_t pid, TimerSharing& obstacle);
  CommandCgroup(const CommandCgroup&) = delete;
  CommandCgroup& operator=(const CommandCgroup&) = delete;
  ~CommandCgroup();

  /// The move waits for every CPU, and so takes some milliseconds. False if it has failed. Call it once.
  [[nodiscard]] bool wait_for_move();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] int fd() const { return lock_.get(); }
  /// Whether the process is in neither this cgroup nor one below it.
  [[nodiscard]] bool was_left_by(std::uint32_t pid) const;

 private:
  CommandCgroup(std::string folder, FileDescriptor lock) : folder_(std::move(folder)), lock_(std::move(lock)) {}
  void start_janitor(std::uint32_t pid);

  std::string folder_;
  /// The folder, locked for as long as it is in use.
  FileDescriptor lock_;
  FileDescriptor janitor_;
};

}  // namespace regprof
