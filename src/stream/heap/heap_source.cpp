#include "stream/heap/heap_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/text/quantity.h"
#include "perfdata/read/recording_reader.h"
#include "regprof/error.h"
#include "stream/heap/heap_ledger.h"
#include "stream/heap/replayed_source.h"

namespace regprof {
namespace {

/// The number that the files of one recording share. None without a heap.
std::optional<std::uint64_t> heap_recording_of(const RecordingInfo& info) {
  const auto event = std::ranges::find(info.events, EventRole::release, &Event::role);
  return event != info.events.end() ? std::optional<std::uint64_t>(event->attr.config1) : std::nullopt;
}

bool can_be_read_twice(const std::string& path) {
  std::error_code ignored;
  return path != "-" && !path.starts_with("/dev/") && std::filesystem::is_regular_file(path, ignored);
}

/// Calls `visit` with each record until it returns false. Faults are left for the second reading to report.
template <class Visit>
void read_quietly(const std::string& path, Visit visit) {
  Diagnostics silent;
  try {
    const std::unique_ptr<RecordingReader> reader = open_recording(path, silent);
    for (const Record* record = reader->next(); record != nullptr && visit(*record, reader->info());)
      record = reader->next();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

struct HeapFile {
  std::string path;
  std::optional<std::uint64_t> recording;
  /// Of its first sample.
  std::uint64_t start_ns = UINT64_MAX;
};

HeapFile look_at_heap_file(const std::string& path) {
  HeapFile file{path};
  if (!can_be_read_twice(path)) return file;
  read_quietly(path, [&](const Record& record, const RecordingInfo& info) {
    file.recording = heap_recording_of(info);
    const auto* sample = std::get_if<RawSample>(&record.body);
    if (sample != nullptr) file.start_ns = sample->time_ns;
    return sample == nullptr;
  });
  return file;
}

class HeldBlockSource final : public RecordSource {
 public:
  HeldBlockSource(std::unique_ptr<RecordSource> source, HeapHistory history)
      : source_(std::move(source)), ledger_(std::move(history.ledger)), next_block_(history.first_block) {}

  const Record* next() override {
    if (fate_.at_peak && restate(1, *std::exchange(fate_.at_peak, std::nullopt))) return &record_;
    if (fate_.unfreed && restate(2, *std::exchange(fate_.unfreed, std::nullopt))) return &record_;
    while (const Record* record = source_->next()) {
      const auto* sample = std::get_if<RawSample>(&record->body);
      if (sample != nullptr && record->event->role == EventRole::release) continue;
      if (sample == nullptr || record->event->role != EventRole::allocation) return record;
      record_ = *record;
      allocation_ = record->event;
      fate_ = ledger_->fate_of(next_block_++, *allocation_, *sample);
      std::get<RawSample>(record_.body).held_until_ns = fate_.held_until_ns;
      return &record_;
    }
    return nullptr;
  }

  [[nodiscard]] bool has_backlog() const override { return source_->has_backlog(); }
  [[nodiscard]] Bytes lasting_bytes() const override { return source_->lasting_bytes(); }
  void expect_read_ahead(std::size_t records) override { source_->expect_read_ahead(records); }
  [[nodiscard]] const RecordingInfo& info() const override { return source_->info(); }

 private:
  /// Makes `record_` a sample of the event that is `distance` after its allocation's. False if a damaged file has none.
  bool restate(std::size_t distance, std::uint64_t weight) {
    const std::size_t index = allocation_->index + distance;
    if (index >= info().events.size() || info().events[index].role != EventRole::held) return false;
    record_.event = &info().events[index];
    auto& sample = std::get<RawSample>(record_.body);
    sample.period = weight;
    sample.held_until_ns = 0;
    return true;
  }

  std::unique_ptr<RecordSource> source_;
  std::shared_ptr<const HeapLedger> ledger_;
  std::uint64_t next_block_;
  Record record_;
  const Event* allocation_ = nullptr;
  /// What is still to be given of `record_`.
  BlockFate fate_;
};

}  // namespace

HeapHistory HeapHistories::of(const std::string& path) {
  if (const auto known = known_.find(path); known != known_.end()) return known->second;
  if (list_inputs_) paths_ = std::exchange(list_inputs_, nullptr)();
  std::vector<HeapFile> files{look_at_heap_file(path)};
  for (auto later = std::ranges::find(paths_, path); later != paths_.end(); ++later) {
    if (std::ranges::count(files, *later, &HeapFile::path) != 0) continue;
    HeapFile file = look_at_heap_file(*later);
    if (file.recording != files.front().recording) break;
    files.push_back(std::move(file));
  }
  std::ranges::stable_sort(files, {}, &HeapFile::start_ns);

  known_.clear();
  const auto ledger = std::make_shared<HeapLedger>();
  for (std::size_t index = 0; index < files.size(); ++index) {
    // A copy of a file has the same blocks.
    if (index > 0 && files[index].start_ns == files[index - 1].start_ns) {
      known_[files[index].path] = known_[files[index - 1].path];
      continue;
    }
    known_[files[index].path] = {ledger, ledger->block_count()};
    read_quietly(files[index].path, [&](const Record& record, const RecordingInfo& /*info*/) {
      ledger->observe(record);
      return true;
    });
  }
  return known_[path];
}

std::unique_ptr<RecordSource> with_held_blocks(std::unique_ptr<RecordSource> source, const std::string& path,
                                               HeapHistories* histories, Diagnostics& diagnostics) {
  if (!heap_recording_of(source->info())) return source;
  HeapHistory history;
  if (can_be_read_twice(path)) {
    history = histories != nullptr ? histories->of(path) : HeapHistories(nullptr).of(path);
  } else {
    const auto ledger = std::make_shared<HeapLedger>();
    source = read_and_replay(std::move(source), [&](const Record& record) { ledger->observe(record); });
    history.ledger = ledger;
  }
  if (const std::uint64_t count = history.ledger->doubted_count(); count != 0) {
    diagnostics.warn(fmt::format("some frees were lost, so {} may be missing from `unfreed` and `peak`",
                                 format_count(count, "sampled block")));
  }
  return std::make_unique<HeldBlockSource>(std::move(source), std::move(history));
}

}  // namespace regprof
