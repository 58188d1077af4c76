// A row of `sums` holds one minute of one process, thread name, event and label set, with an array entry for each
// thread and stack. Each stack has two ids: one with addresses and lines, and one of functions alone. Far fewer of the
// latter are distinct, and most reports need no more.

#include "store/clickhouse/write/batch.h"

#include <absl/container/flat_hash_map.h>

#include <ctime>
#include <tuple>

#include "store/clickhouse/description.h"
#include "store/clickhouse/dictionary.h"
#include "store/clickhouse/schema.h"

namespace regprof::store {
namespace {

enum class StackDetail : std::uint8_t { functions, lines };

/// Gives a profile's names, frames and stacks their ids, and notes their rows in a batch.
class DictionaryMaker {
 public:
  DictionaryMaker(const Profile& profile, Batch& batch) : profile_(profile), batch_(batch) {}

  ContentId stack_id(const ProfileRow& row, Mode mode, StackDetail detail) {
    RowWriter columns = StoredStack{frame_ids(row.stack, detail), row.end, row.notes, mode}.encode();
    const ContentId id = content_id(columns.bytes());
    batch_.stacks.try_emplace(id, std::move(columns));
    return id;
  }

 private:
  ContentId name_id(std::string_view name) {
    if (name.empty()) return kEmptyName;
    const ContentId id = content_id(bytes_of(name));
    if (const auto [entry, is_new] = batch_.names.try_emplace(id); is_new) entry->second.add(name);
    return id;
  }

  std::vector<ContentId> frame_ids(StackId stack, StackDetail detail) {
    std::vector<ContentId> ids;
    profile_.for_each_frame(stack, [&](FrameId frame) {
      ContentId& id = frame_ids_[frame].at(static_cast<std::size_t>(detail));
      if (id == 0) id = add_frame(frame, detail);
      ids.push_back(id);
    });
    std::ranges::reverse(ids);
    return ids;
  }

  ContentId add_frame(FrameId frame_id, StackDetail detail) {
    const bool has_lines = detail == StackDetail::lines;
    const ProfileFrame& frame = profile_.frames[frame_id];
    const std::span<const SourceLine> chain = profile_.chain(frame_id);
    const ProfileModule& module = profile_.modules[profile_.functions[chain.back().function].module];
    StoredFrame stored{.address = has_lines && frame.module == kNoModule ? frame.address.value : 0,
                       .module_offset = has_lines ? frame.module_offset.value : 0,
                       .mode = frame.mode,
                       .via = has_lines || is_guess(frame.via) ? frame.via : Via::sample,
                       .is_return_address = has_lines && frame.is_return_address,
                       .module = name_id(module.path),
                       .build_id = name_id(text_of(module.build_id.bytes())),
                       .module_kind = module.kind,
                       .runtime = name_id(module.runtime)};
    for (const SourceLine& line : chain) {
      const ProfileFunction& function = profile_.functions[line.function];
      stored.chain.push_back({name_id(function.name), name_id(function.local_to), function.has_symbol,
                              has_lines ? name_id(profile_.files[line.file]) : kEmptyName, has_lines ? line.line : 0});
    }
    const ContentId id = content_id(stored.encode().bytes());
    // A module lies elsewhere in each process, so its frame's address is only an example, and no part of the id.
    if (has_lines) stored.address = frame.address.value;
    batch_.frames.try_emplace(id, stored.encode());
    return id;
  }

  const Profile& profile_;
  Batch& batch_;
  /// By FrameId and StackDetail.
  std::vector<std::array<ContentId, 2>> frame_ids_{profile_.frames.size()};
};

struct PartKey {
  std::uint32_t second = 0;
  /// The first thread that had this name. Parts in that order tell a reader which of a thread's names came last.
  ThreadId namesake = 0;
  EventId event = 0;
  std::uint32_t pid = 0;
  LabelSetId labels = kNoLabels;

  auto operator<=>(const PartKey&) const = default;
};

/// By the stack of functions, that of lines, and the thread. In this order the arrays compress best.
using PartEntries = std::map<std::tuple<ContentId, ContentId, std::uint32_t>, Amount>;

std::uint32_t seconds_of(std::uint64_t date_ns) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(date_ns / kSecondNs, UINT32_MAX));
}

std::map<PartKey, PartEntries> sum_by_minute(const SummedRecording& recording, DictionaryMaker& dictionary) {
  const Profile& profile = recording.profile;
  absl::flat_hash_map<std::tuple<std::uint32_t, std::uint32_t, Mode>, Amount> amounts;
  for (std::size_t index = 0; index < profile.timeline.size(); ++index) {
    const TimedSample& sample = profile.timeline[index];
    const std::uint32_t minute = seconds_of(recording.dates_ns[index]) / 60 * 60;
    const std::uint32_t second = std::max(minute, seconds_of(recording.outline.start_ns));
    amounts[{second, sample.row, recording.modes[index]}] += {1, sample.weight};
  }

  absl::flat_hash_map<std::string_view, ThreadId> namesakes;
  for (ThreadId id = 0; id < profile.threads.size(); ++id) namesakes.try_emplace(profile.threads[id].comm, id);

  std::map<PartKey, PartEntries> parts;
  for (const auto& [key, amount] : amounts) {
    const auto [second, row_index, mode] = key;
    const ProfileRow& row = profile.rows[row_index];
    const ProfileThread& thread = profile.threads[row.thread];
    PartEntries& entries =
        parts[{second, namesakes[thread.comm], row.event, thread.pid.value_or(kUnknownTask), row.labels}];
    entries[{dictionary.stack_id(row, mode, StackDetail::functions), dictionary.stack_id(row, mode, StackDetail::lines),
             thread.tid.value_or(kUnknownTask)}] += amount;
  }
  return parts;
}

/// The columns of `sums` after `batch` and `part`.
RowWriter encode_part(const SummedRecording& recording, const PartKey& key, const PartEntries& entries) {
  const Profile& profile = recording.profile;
  std::vector<std::string_view> keys;
  std::vector<std::string_view> values;
  for (const LabelId label : profile.label_sets[key.labels]) {
    keys.emplace_back(profile.labels[label].key);
    values.emplace_back(profile.labels[label].value);
  }
  RowWriter labels;
  labels.add(keys, values);

  std::vector<std::uint32_t> tids;
  std::vector<std::uint64_t> function_stacks;
  std::vector<std::uint64_t> line_stacks;
  std::vector<std::uint64_t> samples;
  std::vector<std::uint64_t> weights;
  for (const auto& [entry, amount] : entries) {
    function_stacks.push_back(std::get<0>(entry));
    line_stacks.push_back(std::get<1>(entry));
    tids.push_back(std::get<2>(entry));
    samples.push_back(amount.samples);
    weights.push_back(amount.weight);
  }
  const ProfileEvent& event = profile.events[key.event];
  RowWriter part;
  part.add(key.second, recording.outline.host, event.name, stored_event_id(event), profile.threads[key.namesake].comm,
           key.pid, content_id(labels.bytes()))
      .add_encoded(labels.bytes())
      .add(tids, function_stacks, line_stacks, samples, weights);
  return part;
}

/// The columns of `recordings` up to `samples`.
RowWriter encode_outline(const RecordingOutline& outline, ContentId batch, bool is_dropped) {
  RowWriter row;
  row.add(outline.id, batch, seconds_of(outline.start_ns), seconds_of(outline.end_ns),
          static_cast<std::uint32_t>(std::time(nullptr)), outline.start_ns, outline.end_ns, outline.host, is_dropped,
          outline.samples);
  return row;
}

/// The others.
RowWriter encode_audit(std::uint32_t parts, const RecordingTotals& totals, const TimeAccount& time,
                       std::string_view description) {
  std::vector<std::uint64_t> account;
  account.reserve(kTimeAccountFields.size());
  for (const auto field : kTimeAccountFields) account.push_back(time.*field);
  RowWriter row;
  row.add(parts, totals.lost, totals.throttles, totals.skipped_guests, account, description);
  return row;
}

}  // namespace

Batch make_batch(const SummedRecording& recording) {
  const Profile& profile = recording.profile;
  const ProfileRecording& source = profile.recordings.front();
  const RecordingOutline& outline = recording.outline;
  Batch batch;
  DictionaryMaker dictionary(profile, batch);
  std::vector<RowWriter> parts;
  for (const auto& [key, entries] : sum_by_minute(recording, dictionary))
    parts.push_back(encode_part(recording, key, entries));
  const RowWriter audit = encode_audit(static_cast<std::uint32_t>(parts.size()), profile.totals,
                                       source.time.value_or(TimeAccount{}), encode_description(source, profile.events));

  RowWriter content;
  content.add(outline.id, outline.start_ns, outline.end_ns, outline.host).add_encoded(audit.bytes());
  for (const RowWriter& part : parts) content.add(content_id(part.bytes()));
  batch.id = content_id(content.bytes());
  for (const RowWriter& part : parts) batch.sums.add(batch.id, batch.parts++).add_encoded(part.bytes());
  batch.recording = encode_outline(outline, batch.id, false).add_encoded(audit.bytes());
  return batch;
}

RowWriter dropped_recording_row(const RecordingOutline& outline) {
  const ContentId batch = content_id(RowWriter().add(outline.id, outline.samples).bytes());
  return encode_outline(outline, batch, true).add_encoded(encode_audit(0, {}, {}, {}).bytes());
}

}  // namespace regprof::store
