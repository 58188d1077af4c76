#pragma once

#include <memory>
#include <string>

#include "perfdata/header/recording_info.h"
#include "profile/profile.h"
#include "query/interpreter_folder.h"

namespace regprof {

struct BuildOptions {
  bool timeline = false;
  /// If not empty, weights are not periods but values of this expression.
  std::string custom_unit;
  /// Without this, frames are one if they agree in their functions, their mode and in being a guess. Their other
  /// fields, lines included, are those of the first sample. That leaves far fewer stacks.
  bool addresses = true;
  /// The patterns of `-e`: see `measure_of`.
  std::vector<std::string> chosen_events;
  FoldOptions folding{};
};

/// Sums the samples of one recording after another. Memory grows only with distinct stacks, unless there is a timeline.
class ProfileBuilder {
 public:
  explicit ProfileBuilder(BuildOptions options = {});
  ~ProfileBuilder();

  /// Starts on another stream's samples. `info` must last until `end_recording`.
  void begin_recording(std::string path, const RecordingInfo& info);
  /// Returns the sample's place in `Profile::rows`.
  std::uint32_t add(const Sample& sample, std::uint64_t weight);
  std::uint32_t add(const Sample& sample) { return add(sample, sample.weight); }
  /// For a sample that has the stack of the one that was added to `row`, and need not have its frames.
  std::uint32_t add_with_stack_of(std::uint32_t row, const Sample& sample, std::uint64_t weight);
  /// After a recording's last sample: adds the CPU time that no sample stands for, as a function and a thread named
  /// "[unsampled]". False if the recording does not say how much that is.
  bool add_unsampled_time();
  /// For a view of a recording that is still going on.
  void update_totals(const RecordingTotals& totals);
  void end_recording(const RecordingTotals& totals);

  /// Merges a whole profile in, between recordings. It must have the timeline and addresses that this one is to have.
  void add(const Profile& more);

  /// What has been added so far.
  [[nodiscard]] const Profile& profile() const;
  /// Ends the builder's use.
  [[nodiscard]] Profile take();

 private:
  struct State;

  std::uint32_t add_to_row(std::uint32_t id, const Sample& sample, std::uint64_t weight);

  std::unique_ptr<State> state_;
};

/// What loading both profiles' recordings gives. It has a timeline, or addresses, only if both have. To merge many
/// in linear time, add them to one ProfileBuilder.
[[nodiscard]] Profile merge_profiles(const Profile& first, const Profile& second);

}  // namespace regprof
