#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace regprof {

/// Where the hierarchy that perf events follow is mounted: version 1's `perf_event`, else version 2. Empty if nowhere.
[[nodiscard]] std::string perf_cgroup_mount();

/// The folder of a cgroup, from that folder's path or from a name below the mount. Throws Error.
[[nodiscard]] std::string find_cgroup(const std::string& name);

/// The processes in a cgroup and in those below it.
[[nodiscard]] std::vector<std::uint32_t> processes_in_cgroup(const std::string& folder);

}  // namespace regprof
