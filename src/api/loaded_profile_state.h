#pragma once

#include <optional>

#include "export/formats.h"
#include "profile/build/profile_builder.h"
#include "regprof/profile.h"

namespace regprof::inline v1 {

struct LoadedProfile::State {
  [[nodiscard]] const Profile& profile() const { return merger ? merger->profile() : loaded; }

  /// The profile as it was loaded, until the first merge moves it into `merger`. That keeps its hash tables between
  /// merges, so each costs only the size of what is added.
  Profile loaded{.has_timeline = true};
  std::optional<ProfileBuilder> merger;
  /// These refer to the ids of `loaded`, so a merge empties them.
  std::unique_ptr<RegisterTables> registers = std::make_unique<RegisterTables>();
  ExportOptions export_options{.with_sources = false};
  std::function<void(std::string_view)> on_warning;
};

}  // namespace regprof::inline v1
