#include "profile/labels.h"

#include <set>

namespace regprof {

std::optional<std::string_view> label_value(const Profile& profile, LabelSetId set, std::string_view key) {
  for (const LabelId label : profile.label_sets[set]) {
    if (profile.labels[label].key == key) return profile.labels[label].value;
  }
  return std::nullopt;
}

std::vector<std::string_view> label_keys(const Profile& profile) {
  std::set<std::string_view> keys;
  for (const ProfileLabel& label : profile.labels) keys.insert(label.key);
  return {keys.begin(), keys.end()};
}

std::map<std::string, std::string> joined_recording_labels(const Profile& profile) {
  std::map<std::string, std::string> joined;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const ProfileRecording& recording : profile.recordings) {
    for (const auto& [key, value] : recording.labels) {
      if (!seen.emplace(key, value).second) continue;
      const auto [entry, is_first] = joined.try_emplace(key, value);
      if (!is_first) entry->second += "," + value;
    }
  }
  return joined;
}

}  // namespace regprof
