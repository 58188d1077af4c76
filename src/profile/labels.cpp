#include "profile/labels.h"

#include <set>

#include "model/process_labels.h"

namespace regprof {

std::optional<std::string_view> label_value(const Profile& profile, LabelSetId set, std::string_view key) {
  for (const LabelId label : profile.label_sets[set]) {
    if (profile.labels[label].key == key) return profile.labels[label].value;
  }
  return std::nullopt;
}

std::string label_caption(std::string_view value) {
  constexpr std::string_view kWhiteSpace = " \t\r\n";
  if (value.find_first_not_of(kWhiteSpace) == std::string_view::npos) return '"' + std::string(value) + '"';
  std::string caption;
  while (!value.empty()) {
    const std::string_view word = value.substr(0, value.find_first_of(kWhiteSpace));
    value.remove_prefix(word.size());
    const std::string_view gap = value.substr(0, value.find_first_not_of(kWhiteSpace));
    value.remove_prefix(gap.size());
    caption += word;
    if (gap.find_first_not_of(' ') == std::string_view::npos) {
      caption += gap;
    } else if (!caption.empty() && !value.empty()) {
      caption += ' ';
    }
  }
  return caption == kNoLabelName ? '"' + caption + '"' : caption;
}

std::vector<std::string_view> label_keys(const Profile& profile) {
  std::set<std::string_view> keys;
  for (const ProfileLabel& label : profile.labels) keys.insert(label.key);
  return {keys.begin(), keys.end()};
}

std::vector<std::string_view> command_lines_by_thread(const Profile& profile) {
  std::map<std::pair<ThreadId, LabelId>, std::uint64_t> samples;
  for (const ProfileRow& row : profile.rows) {
    for (const LabelId label : profile.label_sets[row.labels]) {
      if (profile.labels[label].key == process_label::kCommandLine) samples[{row.thread, label}] += row.amount.samples;
    }
  }
  std::vector<std::string_view> lines(profile.threads.size());
  std::vector<std::uint64_t> most(profile.threads.size());
  for (const auto& [key, count] : samples) {
    if (count < most[key.first]) continue;
    most[key.first] = count;
    lines[key.first] = profile.labels[key.second].value;
  }
  return lines;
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
