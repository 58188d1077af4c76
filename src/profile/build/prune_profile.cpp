#include "profile/build/prune_profile.h"

#include <algorithm>

#include "profile/next_id.h"

namespace regprof {
namespace {

/// Removes the entries of `table` that nothing refers to, but for the first `reserved`. `for_each_reference` calls its
/// argument with each id that refers to the table. It runs twice: to mark the entries, and to renumber the ids.
template <class Entry, class ForEachReference>
void drop_unused(std::vector<Entry>& table, std::size_t reserved, ForEachReference for_each_reference) {
  std::vector<bool> is_used(table.size());
  std::fill_n(is_used.begin(), reserved, true);
  for_each_reference([&](std::uint32_t id) { is_used[id] = true; });
  std::vector<Entry> kept;
  std::vector<std::uint32_t> new_ids(table.size());
  for (std::size_t id = 0; id < table.size(); ++id) {
    new_ids[id] = next_id(kept);
    if (is_used[id]) kept.push_back(std::move(table[id]));
  }
  table = std::move(kept);
  for_each_reference([&](std::uint32_t& id) { id = new_ids[id]; });
}

void drop_unused_stacks(Profile& profile) {
  std::vector<bool> is_used(profile.stacks.size());
  for (const ProfileRow& row : profile.rows) is_used[row.stack] = is_used[row.doubted_natives] = true;
  // A caller comes before its callees, so one pass from the end reaches all callers.
  for (std::size_t id = is_used.size(); id-- > 1;) {
    if (is_used[id]) is_used[profile.stacks[id].caller] = true;
  }
  std::vector<StackNode> kept{StackNode{}};
  std::vector<StackId> new_ids(is_used.size(), kEmptyStack);
  for (StackId id = 1; id < is_used.size(); ++id) {
    if (!is_used[id]) continue;
    new_ids[id] = next_id(kept);
    kept.push_back({new_ids[profile.stacks[id].caller], profile.stacks[id].frame});
  }
  profile.stacks = std::move(kept);
  for (ProfileRow& row : profile.rows) {
    row.stack = new_ids[row.stack];
    row.doubted_natives = new_ids[row.doubted_natives];
  }
}

void drop_unused_code(Profile& profile) {
  drop_unused(profile.frames, 0, [&](auto visit) {
    for (StackNode& node : std::span(profile.stacks).subspan(1)) visit(node.frame);
  });
  std::vector<SourceLine> lines;
  for (FrameId id = 0; id < profile.frames.size(); ++id) {
    const std::span<const SourceLine> chain = profile.chain(id);
    profile.frames[id].first_line = next_id(lines);
    lines.insert(lines.end(), chain.begin(), chain.end());
  }
  profile.lines = std::move(lines);
  drop_unused(profile.functions, 1, [&](auto visit) {
    for (SourceLine& line : profile.lines) visit(line.function);
  });
  drop_unused(profile.files, 1, [&](auto visit) {
    for (SourceLine& line : profile.lines) visit(line.file);
    for (ProfileFunction& function : profile.functions) visit(function.file);
  });
  drop_unused(profile.modules, 1, [&](auto visit) {
    for (ProfileFrame& frame : profile.frames) visit(frame.module);
    for (ProfileFunction& function : profile.functions) visit(function.module);
  });
}

void drop_unused_threads_and_labels(Profile& profile) {
  drop_unused(profile.threads, 0, [&](auto visit) {
    for (ProfileRow& row : profile.rows) visit(row.thread);
  });
  drop_unused(profile.label_sets, 1, [&](auto visit) {
    for (ProfileRow& row : profile.rows) visit(row.labels);
  });
  drop_unused(profile.labels, 0, [&](auto visit) {
    for (std::vector<LabelId>& set : profile.label_sets) std::ranges::for_each(set, visit);
  });
}

void count_row_samples(const Profile& profile, const ProfileRow& row, SampleCounts& counts) {
  const std::uint64_t samples = row.amount.samples;
  const Mode mode = row.stack == kEmptyStack ? Mode::unknown : profile.frames[profile.stacks[row.stack].frame].mode;
  counts.samples += samples;
  counts.modes.at(static_cast<std::size_t>(mode)) += samples;
  counts.stack_ends.at(static_cast<std::size_t>(row.end)) += samples;
  for (std::size_t note = 0; note < counts.notes.size(); ++note) {
    if (row.notes.has(static_cast<Note>(note))) counts.notes[note] += samples;
  }
}

}  // namespace

void sum_up_rows(Profile& profile) {
  profile.counts = {.filtered_out = profile.counts.filtered_out};
  for (ProfileEvent& event : profile.events) {
    event.total = {};
    event.squared_weights = 0;
    event.unsampled_weight = 0;
  }
  for (const ProfileRow& row : profile.rows) {
    const auto [samples, weight] = row.amount;
    ProfileEvent& event = profile.events[row.event];
    event.total += row.amount;
    if (samples == 0) event.unsampled_weight = saturating_sum(event.unsampled_weight, weight);
    if (samples != 0) event.squared_weights += absl::uint128(weight) * weight / samples;
    count_row_samples(profile, row, profile.counts);
  }
}

void keep_rows(Profile& profile, const std::vector<bool>& is_kept) {
  profile.has_timeline = false;
  profile.timeline.clear();
  if (std::ranges::count(is_kept, false) == 0) return;

  std::vector<ProfileRow> rows;
  std::vector<std::uint32_t> new_ids(profile.rows.size());
  for (std::size_t id = 0; id < profile.rows.size(); ++id) {
    new_ids[id] = next_id(rows);
    if (is_kept[id]) rows.push_back(profile.rows[id]);
    if (!is_kept[id]) profile.counts.filtered_out += profile.rows[id].amount.samples;
  }
  profile.rows = std::move(rows);
  std::erase_if(profile.member_counts, [&](const MemberCount& count) { return !is_kept[count.row]; });
  for (MemberCount& count : profile.member_counts) count.row = new_ids[count.row];

  drop_unused_stacks(profile);
  drop_unused_code(profile);
  drop_unused_threads_and_labels(profile);
  sum_up_rows(profile);
}

void drop_inlined_calls(Profile& profile) {
  for (ProfileFrame& frame : profile.frames) frame.first_line += std::exchange(frame.line_count, 1) - 1;
}

}  // namespace regprof
