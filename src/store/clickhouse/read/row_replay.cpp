// A store keeps an interpreter's own frames, since filters look at them, and since the functions that a reader asks for
// decide which of them are shown. So each row is made a sample again, and passes the filter and the folding that a
// file's samples pass.

#include "store/clickhouse/read/row_replay.h"

#include <absl/container/flat_hash_map.h>

#include "profile/build/stack_interner.h"
#include "profile/load/row_samples.h"

namespace regprof::store {
namespace {

/// Gives a row's sample back what a profile leaves out: the native frame that each script's frame shares its place
/// with.
class WholeSamples {
 public:
  explicit WholeSamples(const Profile& profile)
      : profile_(profile),
        samples_(profile),
        unreached_{.id = static_cast<std::uint32_t>(profile.frames.size()), .chain = {SourceFrame{}}} {}

  [[nodiscard]] const RecordingInfo& info() const { return samples_.info(); }

  /// Valid until the next call.
  const Sample& of(const ProfileRow& row) {
    sample_ = samples_.of(row);
    auto& frames = sample_.frames;
    std::size_t index = 0;
    profile_.for_each_frame(row.stack, [&](FrameId frame) {
      frames[index++].is_return_address = profile_.frames[frame].is_return_address;
    });
    if (!frames.empty() && frames.back().script != nullptr) {
      frames.push_back(kUnreachedFrame);
      sample_.locations.push_back(&unreached_);
    }
    for (index = frames.size(); index-- > 0;) {
      if (frames[index].script != nullptr) frames[index].module = frames[index + 1].module;
    }
    return sample_;
  }

 private:
  const Profile& profile_;
  RowSamples samples_;
  Location unreached_;
  Sample sample_;
};

class RowReplay {
 public:
  RowReplay(const Profile& whole, const FilterSpec& filter, const LoadOptions& options)
      : whole_(whole),
        samples_(whole),
        filters_rows_(filter.chooses_within_events()),
        filter_(filter),
        profile_{.has_addresses = whole.has_addresses,
                 .recordings = whole.recordings,
                 .totals = whole.totals,
                 .events = whole.events},
        interner_(profile_, tables_, folding_for(filter, options)) {
    filter_.begin_recording(samples_.info());
  }

  void add(const WholeRow& row) {
    if (filters_rows_ && !filter_.accepts(samples_.of(row))) return;
    const ProfileThread& thread = whole_.threads[row.thread];
    const StackInterner::Stacks stacks = shown_stacks(row);
    const std::uint32_t id =
        tables_.row_id({.event = row.event,
                        .thread = tables_.thread_id(thread.recording, thread.pid, thread.tid, thread.comm),
                        .stack = stacks.shown,
                        .doubted_natives = stacks.doubted_natives,
                        .labels = label_set_of(row),
                        .notes = row.notes,
                        .end = row.end,
                        .is_nameless_by_folding = stacks.is_nameless_by_folding});
    profile_.rows[id].amount += row.amount;
    count(row);
  }

  Profile finish(Diagnostics& diagnostics) {
    filter_.finish(diagnostics);
    return std::move(profile_);
  }

 private:
  StackInterner::Stacks shown_stacks(const WholeRow& row) {
    const auto [entry, is_new] = stacks_.try_emplace({row.stack, row.end, row.event});
    if (is_new) entry->second = interner_.intern(samples_.of(row));
    return entry->second;
  }

  LabelSetId label_set_of(const WholeRow& row) {
    const auto [entry, is_new] = label_sets_.try_emplace(row.labels);
    if (is_new) entry->second = tables_.label_set_id(samples_.of(row).labels);
    return entry->second;
  }

  void count(const WholeRow& row) {
    ProfileEvent& event = profile_.events[row.event];
    event.total += row.amount;
    if (row.squared_weights > 0) event.squared_weights += absl::uint128(std::min(row.squared_weights, 0x1p100));

    SampleCounts& counts = profile_.counts;
    counts.samples += row.amount.samples;
    counts.modes.at(static_cast<std::size_t>(row.mode)) += row.amount.samples;
    counts.stack_ends.at(static_cast<std::size_t>(row.end)) += row.amount.samples;
    for (std::size_t note = 0; note < counts.notes.size(); ++note) {
      if (row.notes.has(static_cast<Note>(note))) counts.notes.at(note) += row.amount.samples;
    }
  }

  const Profile& whole_;
  WholeSamples samples_;
  /// Otherwise the engine has done all the filtering.
  bool filters_rows_;
  SampleFilter filter_;
  Profile profile_;
  ProfileTables tables_{profile_};
  StackInterner interner_;
  /// By ids in `whole_`.
  absl::flat_hash_map<std::tuple<StackId, StackEnd, EventId>, StackInterner::Stacks> stacks_;
  absl::flat_hash_map<LabelSetId, LabelSetId> label_sets_;
};

}  // namespace

Profile replay_rows(const Profile& tables, std::span<const WholeRow> rows, const FilterSpec& filter,
                    const LoadOptions& options, Diagnostics& diagnostics) {
  RowReplay replay(tables, filter, options);
  for (const WholeRow& row : rows) replay.add(row);
  return replay.finish(diagnostics);
}

}  // namespace regprof::store
