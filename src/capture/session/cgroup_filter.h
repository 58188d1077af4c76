#pragma once

#include <vector>

#include "perfdata/records/record.h"

namespace regprof {

/// An event on a command's cgroup also samples what the tracking records do not describe: regprof's own code before the
/// command's exec, and programs such as setuid ones, whose inherited events the kernel removes. Their addresses would
/// get another program's names, so this leaves them out.
class CgroupFilter {
 public:
  /// Sees each tracking record, in time order.
  void observe(const Record& record);
  /// From now on, a thread that was never announced may be one whose fork was lost.
  void allow_unknown_threads() { allows_unknown_ = true; }

  /// Whether the sample is to be kept. It drops the user registers of a task that has no memory left.
  [[nodiscard]] bool admits(RawSample& sample);
  [[nodiscard]] bool has_command_started() const { return !threads_.empty(); }

 private:
  enum class ThreadState : std::uint8_t { unknown, followed, exited, hidden };

  void set_state(std::uint32_t tid, ThreadState state);

  /// By tid.
  std::vector<ThreadState> threads_;
  bool allows_unknown_ = false;
};

}  // namespace regprof
