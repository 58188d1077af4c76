#include "profile/load/joined_recordings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "perfdata/read/recording_header.h"
#include "perfdata/read/recording_reader.h"
#include "profile/load/recording_folder.h"
#include "regprof/error.h"
#include "stream/heap/heap_source.h"
#include "symbols/stored/stored_names.h"

namespace regprof {
namespace {

bool is_recorded_alike(const RecordingInfo& a, const RecordingInfo& b) {
  const auto layout = [](const Event& event) {
    return std::pair<std::string_view, std::uint64_t>(event.name, event.attr.sample_type);
  };
  return a.hostname == b.hostname && a.labels == b.labels && a.regprof_format == b.regprof_format &&
         std::ranges::equal(a.events, b.events, {}, layout, layout);
}

/// Only these of the stored names mean the same in every file. The others go by process ids, or by one boot's
/// addresses.
ByteBuffer names_by_build_id(const std::vector<std::string>& paths) {
  const auto is_build_id = [](std::string_view key) { return !key.starts_with('/') && !key.starts_with('['); };
  NamePool pool;
  StoredNames joined;
  for (const std::string& path : paths) {
    try {
      for (auto& [key, code] : StoredNames::decode(read_recording_header(path).stored_names, pool).code) {
        if (!is_build_id(key)) continue;
        const auto known = joined.code.try_emplace(key, StoredNames::Code{code.address_bias}).first;
        if (known->second.address_bias != code.address_bias) known->second.address_bias.reset();
        known->second.namings.merge(code.namings);
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has no names, and reading it reports any other fault.
    }
  }
  return joined.encode();
}

class JoinedRecordings final : public RecordSource {
 public:
  JoinedRecordings(std::vector<std::string> paths, std::shared_ptr<HeapHistories> heaps, Diagnostics& diagnostics)
      : paths_(std::move(paths)),
        heaps_(std::move(heaps)),
        diagnostics_(diagnostics),
        info_(read_recording_header(paths_.back())) {
    info_.stored_names = names_by_build_id(paths_);
    if (info_.clock) info_.clock->time_ns = info_.clock->date_ns;
  }

  const Record* next() override {
    const Record* record = file_ ? file_->next() : nullptr;
    while (record == nullptr && opened_ < paths_.size()) {
      open(paths_[opened_++]);
      record = file_ ? file_->next() : nullptr;
    }
    if (record == nullptr) return nullptr;
    record_ = *record;
    if (record->event != nullptr) record_.event = &info_.events.at(record->event->index);
    if (record->origin.time_ns) *record_.origin.time_ns += clock_shift_ns_;
    return &record_;
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

 private:
  void open(const std::string& path) {
    file_.reset();
    try {
      file_ = with_held_blocks(open_recording(path, diagnostics_), path, heaps_.get(), diagnostics_);
    } catch (const Error&) {
      if (was_removed_meanwhile(path, diagnostics_)) return;
      throw;
    }
    const std::optional<ClockReference> clock = file_->info().clock;
    clock_shift_ns_ = clock ? clock->date_ns - clock->time_ns : 0;
    if (is_recorded_alike(file_->info(), info_)) return;
    file_.reset();
    diagnostics_.warn(fmt::format(
        "files with another host, other events or other labels than {} are left out; choose with --label or --until",
        printable(paths_.back())));
  }

  std::vector<std::string> paths_;
  std::shared_ptr<HeapHistories> heaps_;
  Diagnostics& diagnostics_;
  RecordingInfo info_;
  std::size_t opened_ = 0;
  std::unique_ptr<RecordSource> file_;
  /// Turns the file's times into dates, since the files can be from several boots.
  std::uint64_t clock_shift_ns_ = 0;
  Record record_;
};

}  // namespace

std::unique_ptr<SampleStream> open_joined_samples(std::vector<std::string> paths, StreamOptions options,
                                                  Diagnostics& diagnostics) {
  if (options.symbols.sysroot.empty()) options.symbols.sysroot = options.search.sysroot;
  auto source = std::make_unique<JoinedRecordings>(std::move(paths), options.heap_histories, diagnostics);
  return std::make_unique<SampleStream>(std::move(source), options, diagnostics);
}

}  // namespace regprof
