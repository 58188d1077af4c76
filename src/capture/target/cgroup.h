#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace regprof {

/// The folder of a cgroup, from that folder's path or from a name below the mount. Throws Error.
[[nodiscard]] std::string find_cgroup(const std::string& name);

/// The processes in a cgroup and in those below it.
[[nodiscard]] std::vector<std::uint32_t> processes_in_cgroup(const std::string& folder);

/// A task's path in the hierarchy that perf events follow. `task` is a number or "self". Empty if it is gone.
[[nodiscard]] std::string perf_cgroup_path(std::string_view task);
/// The folder of this process's cgroup there. Empty if no mount shows it.
[[nodiscard]] std::string own_cgroup();

bool move_to_cgroup(std::uint32_t pid, const std::string& folder);
/// Removes a cgroup and those below it, after moving their processes to its parent.
void dissolve_cgroup(const std::string& folder);

}  // namespace regprof
