#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "perfdata/records/record.h"

namespace regprof {

/// The living threads of the processes that are recorded whole, and of all that those have started. The kernel gives
/// them their events by inheritance; this is for the events that come later or cannot be inherited.
class TargetThreads {
 public:
  using Listener = std::function<void(std::uint32_t tid, bool is_born)>;

  /// `on_change` hears of each thread that is found or ends from now on.
  TargetThreads(const std::vector<std::uint32_t>& pids, Listener on_change);

  /// Takes forks, exits and execs, in time order.
  void observe(const Record& record);
  /// Adds a running process whose fork no record has told.
  void add_process(std::uint32_t pid) { replace(pid, {pid}); }
  /// Corrects the threads of the known processes from /proc.
  void reread();

  [[nodiscard]] std::vector<std::uint32_t> processes() const;
  [[nodiscard]] bool has_process(std::uint32_t pid) const { return by_process_.contains(pid); }
  /// By /proc at this moment, where that shows our pid namespace.
  [[nodiscard]] std::vector<std::uint32_t> present_threads_of(std::uint32_t pid) const;

 private:
  using Threads = std::set<std::uint32_t>;

  void replace(std::uint32_t pid, Threads threads);

  std::map<std::uint32_t, Threads> by_process_;
  Listener on_change_;
};

}  // namespace regprof
