#pragma once

// On a file system without hard links, a spool's entry starts as a note that names its recording, and becomes a copy
// once that is finished. Meanwhile a later run can take the name, so the note also says when its recording began.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace regprof::store {

struct FileNote {
  /// Absolute.
  std::string path;
  /// On the recording's own clock. Zero if it has none.
  std::uint64_t began_ns = 0;

  /// Throws Error if the file is no recording.
  [[nodiscard]] static FileNote of(const std::string& recording_path);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] static std::optional<FileNote> parse(std::string_view text);
  /// None if the entry is anything else, such as a recording.
  [[nodiscard]] static std::optional<FileNote> read(const std::string& entry_path);

  /// Whether that file is this recording, or a copy of it.
  [[nodiscard]] bool describes(const std::string& file) const;
  /// Where the recording is now: at its path, or where the next run has moved it. None if it is gone.
  [[nodiscard]] std::optional<std::string> find() const;
};

}  // namespace regprof::store
