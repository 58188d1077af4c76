#include "profile/load/sample_reader.h"

#include "model/sample_span.h"
#include "profile/load/joined_recordings.h"
#include "profile/load/recording_folder.h"
#include "regprof/error.h"
#include "stream/heap/heap_source.h"

namespace regprof {
namespace {

Sources with_folders_expanded(Sources sources, const FilterSpec& filter, Diagnostics& diagnostics) {
  sources.paths = expand_folders(sources.paths, filter, diagnostics);
  return sources;
}

}  // namespace

Error needs_single_samples_error() {
  return Error("this needs single samples, and a store, a pprof file or folded stacks hold only sums",
               "Sums serve `report`, `diff`, `view` and `export`, in all formats but perf. For the rest, name a "
               "recording from `regprof record` or `perf record`.");
}

SampleReader::SampleReader(Sources sources, FilterSpec filter, Diagnostics& diagnostics, GroupMembers members)
    : named_paths_(sources.paths),
      sources_(with_folders_expanded(std::move(sources), filter, diagnostics)),
      splits_groups_(members == GroupMembers::on_request && !filter.events.empty()),
      first_pass_(sources_.paths, sources_.stream, filter, diagnostics),
      filter_(std::move(filter), first_pass_.calls()),
      diagnostics_(diagnostics) {
  if (!sources_.summed.empty()) throw needs_single_samples_error();
  sources_.stream.heap_histories = std::make_shared<HeapHistories>([this] {
    Diagnostics silent;
    return expand_folders(named_paths_, {}, silent);
  });
}

bool SampleReader::next_recording() {
  if (opened_ == sources_.paths.size()) return false;
  // Closed first, so that two recordings' binaries are never in memory together.
  stream_.reset();
  leader_ = nullptr;
  if (sources_.joins_folder && sources_.paths.size() > 1) {
    if (first_pass_.calls() != nullptr)
      throw UsageError("this command takes --during and --slowest for one recording at a time", "Name a file with -i.");
    stream_ = open_joined_samples(sources_.paths, sources_.stream, diagnostics_);
    opened_ = sources_.paths.size();
  }
  while (stream_ == nullptr) {
    try {
      stream_ = open_samples(first_pass_.path(opened_++), sources_.stream, diagnostics_);
    } catch (const Error&) {
      if (std::ranges::count(named_paths_, path()) != 0 || !was_removed_meanwhile(path(), diagnostics_)) throw;
      if (opened_ == sources_.paths.size()) return false;
    }
  }
  filter_.begin_recording(stream_->info());
  origins_ns_.emplace_back();
  return true;
}

const Sample* SampleReader::next_sample() {
  while (const Sample* sample = next_unfiltered()) {
    if (const std::uint64_t time = sample->origin.time_ns.value_or(0); time != 0) {
      const std::uint64_t start = span_start_ns(time, sample->weight, sample->event->traits());
      origins_ns_.back() = std::min(start, origins_ns_.back().value_or(start));
    }
    if (filter_.accepts(*sample)) return sample;
    ++filtered_out_;
  }
  return nullptr;
}

const Sample* SampleReader::next_unfiltered() {
  while (splits_groups_ && leader_ != nullptr && members_given_ < leader_->group_members.size()) {
    if (members_given_ == 0) {
      member_ = *leader_;
      member_.group_members.clear();
    }
    const GroupMember& member = leader_->group_members[members_given_++];
    member_.event = member.event;
    member_.weight = member.weight;
    if (member.weight != 0) return &member_;
  }
  members_given_ = 0;
  return leader_ = sources_.labeler != nullptr ? with_added_labels(stream_->next()) : stream_->next();
}

const Sample* SampleReader::with_added_labels(const Sample* sample) {
  if (sample == nullptr) {
    sources_.labeler->end_recording();
    return nullptr;
  }
  labels_.clear();
  sources_.labeler->add_labels(*sample, labels_);
  for (const Label& label : sample->labels) {
    if (!find_label(labels_, label.key)) labels_.push_back(label);
  }
  std::ranges::sort(labels_, {}, &Label::key);
  labelled_ = *sample;
  labelled_.labels = labels_;
  return &labelled_;
}

}  // namespace regprof
