#pragma once

#include <memory>
#include <string>

#include "base/os/file.h"

struct gzFile_s;

namespace regprof {

namespace limits {
/// After decompression. Another tool's profile is read into memory whole.
inline constexpr std::size_t kImportedBytes = std::size_t{1} << 30;
/// Its lines, or the entries of its tables. Each takes many times the two bytes that it needs in the file.
inline constexpr std::size_t kImportedEntries = 20'000'000;
}  // namespace limits

/// Throws Error once `count` is past `limits::kImportedEntries`.
void check_entry_count(std::size_t count);

/// Opens `path`, or standard input for "-", if its first bytes show that it is no recording. They are not consumed,
/// even on a pipe. None also where that cannot be told, as for a missing file, a folder or a named FIFO.
[[nodiscard]] FileDescriptor open_unless_recording(const std::string& path);

/// The bytes of a file that may be under gzip. Errors do not name the file.
class ProfileFile {
 public:
  explicit ProfileFile(FileDescriptor file);

  /// Enough to tell the format by.
  [[nodiscard]] std::string_view start();
  [[nodiscard]] std::string_view contents();

 private:
  /// False at the end.
  bool read_more();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string bytes_;
};

}  // namespace regprof
