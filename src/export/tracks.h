#pragma once

// A profile's timeline and names, as our viewer and other tools want them.

#include <string>
#include <vector>

#include "profile/profile_measure.h"

namespace regprof {

/// When samples start. The clocks of two machines have nothing in common, so each machine's earliest is at zero,
/// even if a filter has left that sample out.
class ElapsedClock {
 public:
  explicit ElapsedClock(const Profile& profile);

  [[nodiscard]] std::uint64_t nanoseconds_at(const TimedSample& sample) const;

 private:
  [[nodiscard]] std::uint64_t start_of(const TimedSample& sample) const;
  [[nodiscard]] std::uint32_t machine_of(const TimedSample& sample) const;

  const Profile& profile_;
  std::vector<std::uint64_t> origins_;
};

struct TrackSample {
  std::uint64_t elapsed_ns = 0;
  /// In the track's unit.
  std::uint64_t weight = 0;
  std::uint32_t row = 0;
};

/// One thread's samples of one measure, in time order.
struct Track {
  ThreadId thread = 0;
  /// The thread's name, and the measure's if the profile has several.
  std::string name;
  Unit unit = Unit::samples;
  Amount total;
  std::vector<TrackSample> samples;
};

/// Each sample of the timeline is in one track. The main measure comes first, and in each the heaviest thread.
[[nodiscard]] std::vector<Track> split_into_tracks(const Profile& profile);

/// Whether it is user code that programs share: a shared object, or code from the kernel such as the vDSO.
[[nodiscard]] bool is_library(const ProfileModule& module);
[[nodiscard]] std::string thread_name(const ProfileThread& thread);
/// What was profiled: the recorded command, or else the name of the recording.
[[nodiscard]] std::string profile_title(const Profile& profile);
[[nodiscard]] std::string command_text(const ProfileRecording& recording);

/// False for another tool's profile that names none.
[[nodiscard]] bool knows_threads(const Profile& profile);

}  // namespace regprof
