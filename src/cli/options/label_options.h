#pragma once

#include "cli/command.h"
#include "profile/profile.h"
#include "query/label_filter.h"

namespace regprof {

/// `--label KEY=VALUE`, as a filter.
[[nodiscard]] Option label_filter_option(LabelPatterns& labels);

/// `--label KEY=VALUE` for a command that gives labels.
[[nodiscard]] Option new_label_option(std::string help, std::map<std::string, std::string>& labels);

/// `--by USUAL|label:KEY`. It leaves `key` empty for the usual grouping.
[[nodiscard]] Option by_label_option(std::string usual, std::string help, std::string& key);

/// Throws UsageError if the profiles have samples, and none with the label.
void require_label_key(std::span<const Profile* const> profiles, std::string_view key);
inline void require_label_key(const Profile& profile, std::string_view key) {
  require_label_key(std::array{&profile}, key);
}

}  // namespace regprof
