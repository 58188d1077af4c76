#pragma once

#include <memory>
#include <string>
#include <vector>

#include "profile/load/first_pass.h"
#include "profile/load/summed_source.h"
#include "query/sample_filter.h"
#include "stream/sample_stream.h"

namespace regprof {

/// Works out labels that a recording does not hold. Filters and profiles see them like any others.
class SampleLabeler {
 public:
  virtual ~SampleLabeler() = default;
  /// Appends to `labels`. The texts last until the next call.
  virtual void add_labels(const Sample& sample, std::vector<Label>& labels) = 0;
  /// After a recording's last sample, while its modules are still open.
  virtual void end_recording() = 0;
};

/// Where samples come from, and how they are unwound and named.
struct Sources {
  /// Recordings, which are read one after another. "-" is standard input, and a folder stands for those in it.
  std::vector<std::string> paths;
  StreamOptions stream;
  /// Can be null. It outlives the reader.
  SampleLabeler* labeler = nullptr;
  /// Only `load_profile` reads these.
  std::vector<std::shared_ptr<SummedSource>> summed{};
  /// Whether the recordings of a folder are given as one: see `open_joined_samples`.
  bool joins_folder = false;
};

/// For a SummedSource where only a recording will do.
[[nodiscard]] Error needs_single_samples_error();

/// What becomes of the other events that a sample of a group such as `{cycles,instructions}:S` has read.
enum class GroupMembers : std::uint8_t {
  attached,   ///< They stay in their leader's sample.
  on_request  ///< A filter that names events also sees each member as a sample of its own.
};

/// The loop that every reader shares: each recording in turn, and of each the samples that pass the filter.
///
///     while (reader.next_recording()) {
///       while (const Sample* sample = reader.next_sample()) ...
///     }
///     reader.finish();
class SampleReader {
 public:
  SampleReader(Sources sources, FilterSpec filter, Diagnostics& diagnostics,
               GroupMembers members = GroupMembers::on_request);

  /// Opens the next recording. False if there is none, and then the last one stays open.
  bool next_recording();
  /// Valid until the next call. Null at the end of the recording.
  const Sample* next_sample();
  /// Call it before any result is shown. Throws Error if the samples could not answer the filter.
  void finish() const { filter_.finish(diagnostics_); }

  /// The recording that is open.
  [[nodiscard]] SampleStream& stream() const { return *stream_; }
  [[nodiscard]] const std::string& path() const { return sources_.paths[opened_ - 1]; }
  /// The samples that the filter has left out, in all recordings so far.
  [[nodiscard]] std::uint64_t filtered_out() const { return filtered_out_; }
  /// For each recording so far: when its earliest sample started, whatever the filter.
  [[nodiscard]] const std::vector<std::optional<std::uint64_t>>& origins_ns() const { return origins_ns_; }

 private:
  const Sample* next_unfiltered();
  const Sample* with_added_labels(const Sample* sample);

  /// As they were given, before folders were expanded.
  std::vector<std::string> named_paths_;
  Sources sources_;
  bool splits_groups_;
  FirstPass first_pass_;
  SampleFilter filter_;
  Diagnostics& diagnostics_;
  std::size_t opened_ = 0;
  std::unique_ptr<SampleStream> stream_;
  std::uint64_t filtered_out_ = 0;
  std::vector<std::optional<std::uint64_t>> origins_ns_;
  /// The stream's current sample, and how many of its group's members have been given as `member_`.
  const Sample* leader_ = nullptr;
  std::size_t members_given_ = 0;
  Sample member_;
  Sample labelled_;
  std::vector<Label> labels_;
};

}  // namespace regprof
