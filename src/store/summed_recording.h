#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "store/content_id.h"
#include "stream/sample_stream.h"

namespace regprof::store {

inline constexpr std::uint64_t kSecondNs = 1'000'000'000;

/// What a store knows even of a recording that it never got.
struct RecordingOutline {
  /// The same for every copy of the recording, under any name, and also for one that was cut short.
  ContentId id = 0;
  std::string host;
  /// Of its first and last sample, in nanoseconds since 1970.
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint64_t samples = 0;

  bool operator==(const RecordingOutline&) const = default;
};

/// One recording, ready to be pushed.
struct SummedRecording {
  RecordingOutline outline;
  /// With lines and a timeline. Every row has the label `host`, if the recording knows that.
  Profile profile;
  /// For each sample of the timeline: its mode, and its time in nanoseconds since 1970.
  std::vector<Mode> modes;
  std::vector<std::uint64_t> dates_ns;
  /// The recording does not say when it was made, so it is taken to end when its file was last written.
  bool is_date_guessed = false;
};

struct SumOptions {
  StreamOptions stream{};
  /// For every sample, in place of its own labels with these keys.
  std::map<std::string, std::string> labels{};
  /// As in LoadOptions.
  bool native = false;
};

/// Throws Error if the file cannot be read.
[[nodiscard]] SummedRecording sum_recording(const std::string& path, const SumOptions& options,
                                            Diagnostics& diagnostics);

/// Whether a recorder has the file open.
[[nodiscard]] bool is_being_recorded(const std::string& path);

}  // namespace regprof::store
