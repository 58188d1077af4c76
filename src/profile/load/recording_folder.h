#pragma once

// A folder as an input: which of its files a reader needs.

#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "perfdata/header/label_index.h"
#include "query/sample_filter.h"

namespace regprof {

/// What a recording's header says about its samples.
struct FolderEntry {
  std::string path;
  std::uint64_t bytes = 0;
  /// None if the file does not tie its clock to the wall clock. If it does not say when its samples end, as an
  /// unfinished one does not, its modification time stands in.
  std::optional<Interval> dates;
  /// For a file that has no index of its own, the labels that are known to be on all its samples.
  LabelIndex labels;
};

/// False for the folder that `perf record --threads` writes, which is one recording.
[[nodiscard]] bool is_folder_of_recordings(const std::string& path);

/// The recordings in a folder that can have samples which pass the filter's dates and labels, in the order of their
/// names. Hidden files and those that end in ".old" are passed over, and others that are no recordings with a warning.
/// Throws Error if none is left.
[[nodiscard]] std::vector<FolderEntry> list_recordings(const std::string& folder, const FilterSpec& filter,
                                                       Diagnostics& diagnostics);

/// `paths`, with each folder replaced by those recordings.
[[nodiscard]] std::vector<std::string> expand_folders(const std::vector<std::string>& paths, const FilterSpec& filter,
                                                      Diagnostics& diagnostics);

/// Whether a file from `list_recordings` has been removed since, as retention does. Then it warns.
[[nodiscard]] bool was_removed_meanwhile(const std::string& path, Diagnostics& diagnostics);

}  // namespace regprof
