// Each row is shown to a SampleFilter as if it were one sample, so a filter cannot mean one thing for a recording and
// another for sums.

#include "profile/load/filter_profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "profile/build/prune_profile.h"
#include "profile/load/row_samples.h"

namespace regprof {
namespace {

void refuse_if_asked(bool is_asked, std::string_view what, std::string_view lacking, std::string_view input) {
  if (!is_asked) return;
  throw UsageError(fmt::format("{} needs {}, and {} holds only sums", what, lacking, printable(input)),
                   "Leave it out, or read a recording from `regprof record`.");
}

/// With a choice of events, the members of a group count as samples of their own, as in SampleReader.
void turn_members_into_rows(Profile& profile) {
  for (const MemberCount& count : std::exchange(profile.member_counts, {})) {
    if (count.amount.weight == 0) continue;
    ProfileRow row = profile.rows[count.row];
    row.event = count.member;
    row.amount.weight = count.amount.weight;
    profile.rows.push_back(row);
  }
}

}  // namespace

void require_answerable_by_sums(const FilterSpec& filter, const LoadOptions& options, std::string_view input) {
  refuse_if_asked(!filter.cpus.empty(), "--cpu", "each sample's CPU", input);
  refuse_if_asked(!filter.times.empty(), "--time", "each sample's time", input);
  refuse_if_asked(filter.elapsed.has_value(), "--from or --to", "each sample's time", input);
  refuse_if_asked(!filter.where.empty(), "--where", "each sample's values", input);
  refuse_if_asked(!filter.during.empty(), "--during or --slowest", "the times of calls", input);
  refuse_if_asked(!filter.conditions.empty(), "a choice by lock or by a test", "single samples", input);
  refuse_if_asked(options.weight.has_value(), "--weight", "each sample's values", input);
  refuse_if_asked(options.wakers, "--wakers", "the stacks that ended each wait", input);
  refuse_if_asked(options.labeler != nullptr, "a report by field", "each sample's instruction", input);
  refuse_if_asked(options.unsampled, "--unsampled", "a recording's account of its time", input);
}

Profile filter_profile(Profile profile, const FilterSpec& filter, Diagnostics& diagnostics) {
  require_answerable_by_sums(filter, {}, profile.recordings.empty() ? "the input" : profile.recordings.front().path);
  FilterSpec spec = filter;
  spec.dates.reset();
  if (!spec.events.empty()) turn_members_into_rows(profile);

  std::vector<bool> is_kept(profile.rows.size());
  {
    RowSamples samples(profile);
    SampleFilter sample_filter(std::move(spec));
    sample_filter.begin_recording(samples.info());
    for (std::size_t row = 0; row < profile.rows.size(); ++row)
      is_kept[row] = sample_filter.accepts(samples.of(profile.rows[row]));
    sample_filter.finish(diagnostics);
  }
  keep_rows(profile, is_kept);
  return profile;
}

}  // namespace regprof
