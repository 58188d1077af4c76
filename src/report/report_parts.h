#pragma once

// What `report` and `top` both show.

#include <span>

#include "analysis/audit/audit.h"
#include "base/text/json_writer.h"
#include "profile/time_balance.h"
#include "profile/tree/breakdown.h"
#include "profile/tree/call_paths.h"
#include "terminal/text_page.h"

namespace regprof {

/// "1,003 samples over 1.00 s, 0 lost, 99.9% of stacks whole"
[[nodiscard]] std::string sample_summary(const Profile& profile);

/// From each recording's first sample, or the start of its earliest wait, to its last sample, summed.
[[nodiscard]] std::uint64_t sampled_duration_ns(const Profile& profile);

[[nodiscard]] TextTable entry_table(const Profile& profile, const ProfileMeasure& measure, const Breakdown& breakdown,
                                    Grouping grouping, std::span<const EntryId> entries);

/// For a breakdown by the label `key`.
[[nodiscard]] TextTable label_table(const ProfileMeasure& measure, const Breakdown& breakdown, std::string_view key,
                                    std::span<const EntryId> entries);

/// How much lacks the label is worth knowing however little it is. Does nothing if that row is listed, or there is
/// none.
void append_no_label_row(const CallTree& tree, std::vector<EntryId>& listed);

enum class Toward : std::uint8_t { callers, callees };

/// The paths as an outline, each with its share of the whole tree.
[[nodiscard]] std::vector<TextLine> path_outline(const Profile& profile, const CallTree& tree,
                                                 std::span<const CallPath> paths, Toward toward, std::size_t width);

/// "1 s of CPU time (250 ms user, 750 ms system), 75.0% of it unsampled"
[[nodiscard]] std::string time_summary(const TimeBalance& time);
/// The member "cpu_time", which is null for a profile without an account.
void write_time_json(const Profile& profile, JsonWriter& json);

/// Of the stacks that were unwound, by the weight of the measure that has the fewest whole. None without any.
[[nodiscard]] std::optional<Share> least_whole_share(const Profile& profile);

}  // namespace regprof
