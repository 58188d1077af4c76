#pragma once

#include <memory>
#include <vector>

#include "model/script_place.h"
#include "perfdata/header/recording_info.h"
#include "profile/profile.h"

namespace regprof {

/// Shows a profile's rows as samples, with all that a row knows: event, thread, stack, labels and a wait's reason.
class RowSamples {
 public:
  /// The profile must outlive this object, unchanged.
  explicit RowSamples(const Profile& profile);

  /// Has the profile's events.
  [[nodiscard]] const RecordingInfo& info() const { return info_; }
  /// Valid until the next call.
  [[nodiscard]] const Sample& of(const ProfileRow& row);

 private:
  void add_frame(FrameId id);

  const Profile& profile_;
  RecordingInfo info_;
  /// By ModuleId.
  std::vector<std::unique_ptr<Module>> modules_;
  /// By FrameId.
  std::vector<Frame> frames_;
  std::vector<Location> locations_;
  ScriptPlaces places_;
  std::vector<Label> labels_;
  Sample sample_;
};

}  // namespace regprof
