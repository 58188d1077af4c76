#pragma once

#include <array>
#include <map>
#include <span>

#include "analysis/audit/audit.h"
#include "analysis/audit/tally.h"
#include "profile/profile_measure.h"

namespace regprof {

/// A profile's samples, by what is wrong with them.
struct Faults {
  struct Explained {
    Finding finding;
    MeasureTally tally;
  };

  MeasureTally whole;
  MeasureTally broken;
  /// With at least one guessed frame.
  MeasureTally guessed;
  /// Whose leaf has no symbol.
  MeasureTally unnamed;
  /// Whose innermost line a virtual machine did not know exactly.
  MeasureTally approximate;
  MeasureTally waits_without_stacks;
  std::uint64_t corrected = 0;
  /// By Note.
  std::array<MeasureTally, kNoteNames.size()> notes;

  /// Broken stacks, by their outermost functions.
  std::map<std::pair<StackEnd, FunctionId>, MeasureTally> sites;
  /// Those of them that have a more telling cause than their end, by its summary.
  std::map<std::string, Explained> explained;
  /// All other stacks that are not whole, by the module if it is to blame.
  std::map<std::pair<StackEnd, ModuleId>, MeasureTally> ends;
  std::map<std::pair<ModuleId, Mode>, MeasureTally> unnamed_by_place;
  /// By the module of the code whose caller was guessed.
  std::map<ModuleId, MeasureTally> guesses;
};

[[nodiscard]] Faults count_faults(const Profile& profile, std::span<const ProfileMeasure> measures);

}  // namespace regprof
