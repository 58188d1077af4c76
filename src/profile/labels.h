#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace regprof {

/// The label that has the field which a sample's instruction loads or stores. A reader adds it on request.
inline constexpr std::string_view kFieldLabel = "[field]";

[[nodiscard]] std::optional<std::string_view> label_value(const Profile& profile, LabelSetId set, std::string_view key);

/// What stands for the samples that lack a label.
inline constexpr std::string_view kNoLabelName = "[no label]";

/// A value as tables and pictures show it: on one line, with a space for each line break and its indentation. It is
/// quoted if it would be invisible or pass for `kNoLabelName`. The result still needs base/text/escape.h.
[[nodiscard]] std::string label_caption(std::string_view value);

/// The keys that some sample has, sorted.
[[nodiscard]] std::vector<std::string_view> label_keys(const Profile& profile);

/// By ThreadId, the command line that most of its samples have. It is empty where there is none.
[[nodiscard]] std::vector<std::string_view> command_lines_by_thread(const Profile& profile);

/// The recordings' own labels, as a summary. Where recordings differ, their values are joined by commas.
[[nodiscard]] std::map<std::string, std::string> joined_recording_labels(const Profile& profile);

}  // namespace regprof
