#pragma once

#include <optional>
#include <vector>

#include "capture/events/kernel_access.h"
#include "capture/events/spec/pmu_folder.h"

namespace regprof {

/// A group of events as perf_event_open takes it, to be opened for any number of subjects and CPUs.
class KernelGroup {
 public:
  struct Opened {
    /// One for each attr, or none.
    std::vector<FileDescriptor> descriptors;
    /// If there are none: the errno value, and the index of the attr that was refused.
    int error = 0;
    std::size_t refused = 0;
    /// The refusal only says that this CPU is of another kind, or offline.
    bool is_for_other_cpus = false;
  };

  /// The first attr leads. What only a leader may ask for is moved to it, and the others count whenever it does.
  explicit KernelGroup(std::vector<perf_event_attr> attrs, std::optional<PmuFolder> core_pmu = std::nullopt);

  [[nodiscard]] const std::vector<perf_event_attr>& attrs() const { return attrs_; }
  void set_enable_on_exec(bool is_on) { attrs_.front().enable_on_exec = is_on; }
  /// Intel's PMUs list only their CPUs that are online.
  void reread_cpus();

  /// The group is disabled until its leader is enabled.
  [[nodiscard]] Opened open(Subject subject, int cpu, bool inherits) const;

 private:
  std::vector<perf_event_attr> attrs_;
  std::optional<PmuFolder> core_pmu_;
  std::vector<int> core_pmu_cpus_;
};

/// The kernel's id for an open event, which its records carry.
[[nodiscard]] std::uint64_t event_id(const FileDescriptor& descriptor);

/// How many records of an open event the kernel could not write. Zero unless `read_format` has PERF_FORMAT_LOST.
[[nodiscard]] std::uint64_t lost_records(const FileDescriptor& descriptor, std::uint64_t read_format);

}  // namespace regprof
