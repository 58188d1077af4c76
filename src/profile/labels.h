#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace regprof {

[[nodiscard]] std::optional<std::string_view> label_value(const Profile& profile, LabelSetId set, std::string_view key);

/// The keys that some sample has, sorted.
[[nodiscard]] std::vector<std::string_view> label_keys(const Profile& profile);

/// The recordings' own labels, as a summary. Where recordings differ, their values are joined by commas.
[[nodiscard]] std::map<std::string, std::string> joined_recording_labels(const Profile& profile);

}  // namespace regprof
