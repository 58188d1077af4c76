#pragma once

#include <unordered_set>
#include <vector>

#include "capture/session/owned_record.h"

namespace regprof {

/// Keeps samples from being named by mappings that may be stale: after tracking records were lost, and for a process
/// that entered the target unseen. Such a process has no mappings until the moment at which /proc was read for it.
class MapRecovery {
 public:
  explicit MapRecovery(bool with_data) : with_data_(with_data) {}

  /// Its mappings are known, and the kernel reports every change.
  void trust(std::uint32_t pid) { set_trusted(pid, true); }
  [[nodiscard]] bool is_trusted(std::uint32_t pid) const { return pid < trusted_.size() && trusted_[pid]; }
  /// From now until `end_ns`, tracking records may be missing.
  void begin_gap(std::uint64_t end_ns);

  /// Sees every record in time order, and adds those that must come before it.
  void observe(const Record& record, Outbox& out);
  /// Adds the snapshots that were taken up to this time.
  void advance(std::uint64_t time_ns, Outbox& out);

 private:
  struct Snapshot {
    std::uint32_t pid = 0;
    std::uint64_t time_ns = 0;
    Outbox records;
  };

  void set_trusted(std::uint32_t pid, bool is_trusted);
  void recover(std::uint32_t pid, std::uint64_t time_ns, Outbox& out);

  bool with_data_;
  std::uint64_t gap_end_ns_ = 0;
  /// By pid: whether every mapping that was delivered for it is right.
  std::vector<bool> trusted_;
  std::deque<Snapshot> snapshots_;
  std::unordered_set<std::uint32_t> awaiting_snapshot_;
};

}  // namespace regprof
