#pragma once

#include "base/os/sink.h"
#include "profile/profile_measure.h"

namespace regprof {

/// What the number at the end of a folded line counts.
enum class FoldedCount : std::uint8_t {
  samples,
  weight,   ///< In the measure's unit, but time in microseconds.
  periods,  ///< The weight in ordinary samples, so one that stands for several counts as those.
};

/// Samples, as other folded files have it, as far as that gives each stack its true share.
[[nodiscard]] FoldedCount natural_count(const ProfileMeasure& measure);

/// One line for each distinct stack, such as "comm;main;leaf 12", in the order of the names. With a
/// `label_key`, the value of that label comes before "comm".
void write_folded(const Profile& profile, const ProfileMeasure& measure, FoldedCount count, Sink& out,
                  const std::string& label_key = {});

}  // namespace regprof
