#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace regprof {

namespace limits {
/// Several times the size of SQLite's amalgamation, which is among the largest source files.
inline constexpr std::int64_t kSourceFileBytes = std::int64_t{64} << 20;
}  // namespace limits

struct SourceFile {
  /// Line N is at index N - 1, without its line end.
  std::vector<std::string> lines;
  /// Seconds since the epoch.
  std::int64_t modified = 0;
};

/// By its extension, or as a header of the C++ library, which has none.
[[nodiscard]] bool is_source_path(std::string_view path);

/// Debug information can name any file, such as a private key, so this reads only what is plausibly source: a regular
/// file of text, whose name is a source file's both as given and at the end of its links. It looks below `sysroot`
/// first, if there is one. A script of a `runtime` can have any name if its first line is a "#!" that names that.
[[nodiscard]] std::optional<SourceFile> read_source_file(const std::string& path, const std::string& sysroot,
                                                         std::string_view runtime = {});

/// When a recording was last written, in seconds since the epoch. A source file that is newer may have been edited.
/// For a pipe it is INT64_MAX.
[[nodiscard]] std::int64_t recording_time(const std::string& path);

}  // namespace regprof
