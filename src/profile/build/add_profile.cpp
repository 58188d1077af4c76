// Merging copies one table after another, and notes each entry's new id. A table refers only to those that were
// copied before it. Entries keep their order, so the result is that of adding the samples themselves.

#include "profile/build/add_profile.h"

#include <algorithm>
#include <functional>

#include "profile/next_id.h"

namespace regprof {
namespace {

/// The new ids of a table's entries, by their old ones.
using NewIds = std::vector<std::uint32_t>;

/// The first `reserved` entries are the same in every profile, and keep their ids.
template <class Entry, class Add>
NewIds copy_table(const std::vector<Entry>& table, std::uint32_t reserved, Add add) {
  NewIds ids(table.size());
  for (std::uint32_t id = 0; id < table.size(); ++id) ids[id] = id < reserved ? id : add(table[id]);
  return ids;
}

NewIds copy_frames(const Profile& more, ProfileTables& tables) {
  const NewIds modules = copy_table(more.modules, 1, [&](const auto& module) { return tables.module_id(module); });
  const NewIds files = copy_table(more.files, 1, [&](const std::string& path) { return tables.file_id(path); });
  const NewIds functions = copy_table(more.functions, 1, [&](ProfileFunction function) {
    function.module = modules[function.module];
    function.file = files[function.file];
    return tables.function_id(std::move(function));
  });
  std::vector<SourceLine> chain;
  return copy_table(more.frames, 0, [&](ProfileFrame frame) {
    chain.clear();
    for (const SourceLine& line : std::span(more.lines).subspan(frame.first_line, frame.line_count)) {
      chain.push_back({functions[line.function], files[line.file], line.line});
    }
    frame.module = modules[frame.module];
    return tables.frame_id(frame, chain);
  });
}

NewIds copy_stacks(const Profile& more, ProfileTables& tables) {
  const NewIds frames = copy_frames(more, tables);
  NewIds stacks(more.stacks.size(), kEmptyStack);
  for (StackId id = 1; id < more.stacks.size(); ++id) {
    stacks[id] = tables.stack_id(stacks[more.stacks[id].caller], frames[more.stacks[id].frame]);
  }
  return stacks;
}

NewIds copy_label_sets(const Profile& more, ProfileTables& tables) {
  std::vector<Label> labels;
  return copy_table(more.label_sets, 1, [&](const std::vector<LabelId>& set) {
    labels.clear();
    for (const LabelId label : set) labels.push_back({more.labels[label].key, more.labels[label].value});
    return tables.label_set_id(labels);
  });
}

void add_counts(const SampleCounts& more, SampleCounts& counts) {
  const auto add_each = [](const auto& from, auto& to) { std::ranges::transform(from, to, to.begin(), std::plus()); };
  counts.samples += more.samples;
  counts.filtered_out += more.filtered_out;
  add_each(more.modes, counts.modes);
  add_each(more.notes, counts.notes);
  add_each(more.stack_ends, counts.stack_ends);
}

}  // namespace

void add_profile(const Profile& more, Profile& profile, ProfileTables& tables) {
  const NewIds machines = copy_table(more.recordings, 0, [&](const ProfileRecording& recording) {
    profile.recordings.push_back(recording);
    return tables.machine_of(next_id(profile.recordings) - 1);
  });
  const NewIds events = copy_table(more.events, 0, [&](const ProfileEvent& event) {
    const EventId id = tables.event_id(event);
    profile.events[id].total += event.total;
    profile.events[id].squared_weights += event.squared_weights;
    profile.events[id].unsampled_weight += event.unsampled_weight;
    return id;
  });
  const NewIds threads = copy_table(more.threads, 0, [&](const ProfileThread& thread) {
    return tables.thread_id(machines[thread.recording], thread.pid, thread.tid, thread.comm);
  });
  const NewIds stacks = copy_stacks(more, tables);
  const NewIds label_sets = copy_label_sets(more, tables);
  const NewIds rows = copy_table(more.rows, 0, [&](const ProfileRow& row) {
    RowKey key = static_cast<const RowKey&>(row);
    key.event = events[row.event];
    key.thread = threads[row.thread];
    key.stack = stacks[row.stack];
    key.doubted_natives = stacks[row.doubted_natives];
    key.labels = label_sets[row.labels];
    const std::uint32_t id = tables.row_id(key);
    profile.rows[id].amount += row.amount;
    return id;
  });
  for (const MemberCount& count : more.member_counts) {
    tables.member_count(rows[count.row], events[count.member]).amount += count.amount;
  }
  if (profile.has_timeline) {
    for (const TimedSample& sample : more.timeline) profile.timeline.emplace_back(sample).row = rows[sample.row];
  }
  profile.totals += more.totals;
  add_counts(more.counts, profile.counts);
}

}  // namespace regprof
