#include "export/spread_samples.h"

#include <fmt/format.h>

#include "base/text/quantity.h"

namespace regprof {

Profile spread_into_samples(Profile profile, Diagnostics& diagnostics) {
  constexpr std::uint64_t kMostSamples = 1'000'000;
  std::uint64_t samples = 0;
  for (const ProfileRow& row : profile.rows) samples = saturating_sum(samples, row.amount.samples);
  if (samples > kMostSamples) {
    diagnostics.warn(fmt::format("with over {}, each distinct stack is written as one sample of its whole weight",
                                 format_count(kMostSamples, "sample")));
  }
  profile.has_timeline = true;
  for (std::uint32_t row = 0; row < profile.rows.size(); ++row) {
    const Amount amount = profile.rows[row].amount;
    const std::uint64_t parts = samples > kMostSamples ? 1 : std::max<std::uint64_t>(amount.samples, 1);
    for (std::uint64_t part = 0; part < parts; ++part)
      profile.timeline.push_back(
          {.weight = amount.weight / parts + (part < amount.weight % parts ? 1 : 0), .row = row});
  }
  return profile;
}

}  // namespace regprof
