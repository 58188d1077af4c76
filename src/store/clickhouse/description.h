#pragma once

// The column `description`: what a recording says of itself and no query asks about. A recorder's files mostly have
// the same one, so the engine can sum them by it. Later fields go at the end, where earlier releases do not look.

#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "store/content_id.h"

namespace regprof::store {

struct RecordingDescription {
  /// Without its path, host and times. If it has a time account, that is all zeros.
  ProfileRecording recording;
  /// Without their sums.
  std::vector<ProfileEvent> events;
};

[[nodiscard]] std::string encode_description(const ProfileRecording& recording, std::span<const ProfileEvent> events);
[[nodiscard]] std::optional<RecordingDescription> decode_description(std::string_view bytes);

/// The column `event_id`: it stands for the event's name, measure and rate.
[[nodiscard]] ContentId stored_event_id(const ProfileEvent& event);

}  // namespace regprof::store
