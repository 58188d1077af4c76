#pragma once

#include <span>
#include <string>
#include <vector>

namespace regprof {

/// For each path, its base name with as many folders as tell it from the others: "vec/mod.rs" beside "raw/mod.rs", and
/// "main.rs" alone. Paths that differ only in "." and ".." are one file. `file_labels(profile.files)` is by FileId.
[[nodiscard]] std::vector<std::string> file_labels(std::span<const std::string> paths);

}  // namespace regprof
