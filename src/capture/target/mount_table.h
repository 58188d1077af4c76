#pragma once

// Where the kernel's own file systems are mounted, in this process's mount namespace.

#include <string>

namespace regprof {

/// Empty if tracefs is not mounted.
[[nodiscard]] std::string find_tracefs(const std::string& mount_table = "/proc/self/mounts");

/// The cgroup hierarchy that perf events follow: version 1's `perf_event`, else version 2. Empty if there is neither.
[[nodiscard]] std::string find_perf_cgroup_mount(const std::string& mount_table = "/proc/self/mounts");

}  // namespace regprof
