#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace regprof {

/// The folder of a cgroup, from that folder's path or from a name below the mount. Throws Error.
[[nodiscard]] std::string find_cgroup(const std::string& name);

/// The processes in a cgroup and in those below it.
[[nodiscard]] std::vector<std::uint32_t> processes_in_cgroup(const std::string& folder);

}  // namespace regprof
