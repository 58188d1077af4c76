#pragma once

#include <string>
#include <vector>

namespace regprof {

/// The recordings that the paths name. A folder stands for those in it, but for hidden ones and for those that end in
/// ".old". Throws Error for a folder without any.
[[nodiscard]] std::vector<std::string> recordings_in(const std::vector<std::string>& paths);

}  // namespace regprof
