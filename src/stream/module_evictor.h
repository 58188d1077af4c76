#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <vector>

#include "process/process_table.h"

namespace regprof {

/// Decides when a live session lets go of a module, so that the recorder neither grows nor keeps deleted files on the
/// disk.
///
/// A module goes once no process maps it: at once if its file was deleted, and else after a while, since a build runs
/// the same compiler again and again. The kernel reports no munmap, so for deleted files /proc is asked too.
class ModuleEvictor {
 public:
  ModuleEvictor(ProcessTable& processes, const ModuleStore& modules) : processes_(processes), modules_(modules) {}

  /// Call it for each mapping of code.
  void observe(const MmapRecord& mapping);
  /// Call it at each heartbeat, with that record's time. No later sample can be in the modules that it returns.
  [[nodiscard]] std::vector<std::shared_ptr<const Module>> collect(std::uint64_t time_ns);

 private:
  /// Code that was found to be gone at `time_ns`. Earlier samples may still be on their way.
  struct Unmapping {
    std::uint64_t time_ns;
    std::uint32_t pid;
    Range<Address> range;
  };

  void look_for_unmapped_files();
  void apply_unmappings(std::uint64_t time_ns);

  ProcessTable& processes_;
  const ModuleStore& modules_;
  std::uint64_t collected_ns_ = 0;
  std::uint64_t looked_ns_ = 0;
  std::deque<Unmapping> unmappings_;
  absl::flat_hash_map<const Module*, std::uint64_t> unused_since_ns_;
};

}  // namespace regprof
