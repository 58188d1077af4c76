#include "store/summed_recording.h"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/os/file.h"
#include "profile/build/profile_tables.h"
#include "profile/load/load_profile.h"

namespace regprof::store {
namespace {

/// Tells a recording by its first sample, since no two are taken in the same nanosecond and thread. The file's bytes
/// would not do: a copy of a file that still grew has other bytes, and the same samples. Without times it takes all.
class IdentityHasher {
 public:
  void add(const Sample& sample) {
    if (is_settled_) return;
    const RecordOrigin& origin = sample.origin;
    is_settled_ = origin.time_ns.value_or(0) != 0;
    mix(fmt::format("{} {} {} {}", origin.time_ns.value_or(0), origin.tid.value_or(0), origin.cpu.value_or(0),
                    sample.ip.value_or(Address{}).value));
  }

  void mix(std::string_view text) { id_ = content_id(bytes_of(fmt::format("{} {}", id_, text))); }
  [[nodiscard]] ContentId id() const { return id_; }

 private:
  ContentId id_ = 0;
  bool is_settled_ = false;
};

std::uint64_t last_written_ns(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) clock_gettime(CLOCK_REALTIME, &status.st_mtim);
  return static_cast<std::uint64_t>(std::max<time_t>(status.st_mtim.tv_sec, 0)) * kSecondNs +
         static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
}

void add_dates(SummedRecording& recording, const std::string& path) {
  ProfileRecording& source = recording.profile.recordings.front();
  recording.is_date_guessed = !source.last_date_ns;
  const std::uint64_t end_ns = source.last_date_ns ? *source.last_date_ns : last_written_ns(path);
  const std::uint64_t last_ns = source.last_time_ns.value_or(0);
  for (const TimedSample& sample : recording.profile.timeline)
    recording.dates_ns.push_back(excess_of(end_ns, sample.time_ns == 0 ? 0 : excess_of(last_ns, sample.time_ns)));

  RecordingOutline& outline = recording.outline;
  outline.start_ns = recording.dates_ns.empty() ? end_ns : std::ranges::min(recording.dates_ns);
  outline.end_ns = recording.dates_ns.empty() ? end_ns : std::ranges::max(recording.dates_ns);
  if (!recording.is_date_guessed) return;
  source.first_date_ns = outline.start_ns;
  source.last_date_ns = outline.end_ns;
}

/// `forced` replace a row's own labels, and `defaults` do not. Rows that then agree stay apart.
void add_labels(Profile& profile, const std::map<std::string, std::string>& forced,
                const std::map<std::string, std::string>& defaults) {
  Profile relabelled;
  ProfileTables tables(relabelled);
  std::vector<LabelSetId> new_sets;
  for (const std::vector<LabelId>& set : profile.label_sets) {
    std::map<std::string_view, std::string_view> merged(forced.begin(), forced.end());
    for (const LabelId id : set) merged.emplace(profile.labels[id].key, profile.labels[id].value);
    merged.insert(defaults.begin(), defaults.end());
    std::vector<Label> labels;
    labels.reserve(merged.size());
    for (const auto& [key, value] : merged) labels.push_back({key, value});
    new_sets.push_back(tables.label_set_id(labels));
  }
  for (ProfileRow& row : profile.rows) row.labels = new_sets[row.labels];
  profile.labels = std::move(relabelled.labels);
  profile.label_sets = std::move(relabelled.label_sets);
}

}  // namespace

SummedRecording sum_recording(const std::string& path, const SumOptions& options, Diagnostics& diagnostics) {
  SummedRecording recording;
  IdentityHasher identity;
  const auto on_sample = [&](const Sample& sample, const Profile&, std::uint32_t) {
    identity.add(sample);
    recording.modes.push_back(sample.mode);
  };
  recording.profile = load_profile({{path}, options.stream}, {},
                                   {.timeline = true, .native = options.native, .on_sample = on_sample}, diagnostics);

  ProfileRecording& source = recording.profile.recordings.front();
  for (const auto& [key, value] : options.labels) source.labels[key] = value;
  std::map<std::string, std::string> defaults;
  if (!source.hostname.empty()) defaults["host"] = source.hostname;
  add_labels(recording.profile, options.labels, defaults);
  add_dates(recording, path);

  RecordingOutline& outline = recording.outline;
  outline.samples = recording.profile.counts.samples;
  outline.host = source.labels.contains("host") ? source.labels["host"] : source.hostname;
  if (outline.samples == 0) {
    const TimeAccount time = source.time.value_or(TimeAccount{});
    identity.mix(fmt::format("{} {} {}", source.hostname, time.wall_ns, time.used_ns()));
  }
  outline.id = identity.id();
  return recording;
}

bool is_being_recorded(const std::string& path) {
  const FileDescriptor file = open_regular_file(path);
  return file && flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace regprof::store
