#include "export/tracks.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "model/sample_span.h"

namespace regprof {
namespace {

/// The main measure, and those that it leaves out.
std::vector<ProfileMeasure> covering_measures(const Profile& profile) {
  std::vector<ProfileMeasure> measures{main_measure(profile)};
  for (ProfileMeasure& other : sampled_measures(profile)) {
    if (!measures.front().overlaps(other)) measures.push_back(std::move(other));
  }
  return measures;
}

std::vector<Track> tracks_of_measure(const Profile& profile, const ProfileMeasure& measure, const ElapsedClock& clock) {
  std::vector<Track> tracks(profile.threads.size());
  for (const TimedSample& sample : profile.timeline) {
    ProfileRow alone = profile.rows[sample.row];
    if (!measure.includes(alone.event)) continue;
    alone.amount = {1, sample.weight};
    const Amount amount = measure.amount_of(alone);
    Track& track = tracks[alone.thread];
    track.thread = alone.thread;
    track.total += amount;
    track.samples.push_back({clock.nanoseconds_at(sample), amount.weight, sample.row});
  }
  std::erase_if(tracks, [](const Track& track) { return track.samples.empty(); });
  std::ranges::stable_sort(tracks, std::greater{}, [](const Track& track) { return track.total.weight; });
  return tracks;
}

std::string joined_words(std::span<const std::string> words) { return join(words, " "); }

}  // namespace

ElapsedClock::ElapsedClock(const Profile& profile) : profile_(profile) {
  for (const TimedSample& sample : profile.timeline) {
    const std::uint32_t machine = machine_of(sample);
    if (machine >= origins_.size()) origins_.resize(std::size_t{machine} + 1, UINT64_MAX);
    if (sample.time_ns != 0) origins_[machine] = std::min(origins_[machine], start_of(sample));
  }
  for (std::size_t machine = 0; machine < std::min(origins_.size(), profile.recordings.size()); ++machine)
    origins_[machine] = std::min(origins_[machine], profile.recordings[machine].origin_ns.value_or(UINT64_MAX));
}

std::uint64_t ElapsedClock::nanoseconds_at(const TimedSample& sample) const {
  return sample.time_ns == 0 ? 0 : start_of(sample) - origins_[machine_of(sample)];
}

std::uint64_t ElapsedClock::start_of(const TimedSample& sample) const {
  return span_start_ns(sample.time_ns, sample.weight, profile_.events[profile_.rows[sample.row].event].measure.traits);
}

std::uint32_t ElapsedClock::machine_of(const TimedSample& sample) const {
  return profile_.threads[profile_.rows[sample.row].thread].recording;
}

std::vector<Track> split_into_tracks(const Profile& profile) {
  const std::vector<ProfileMeasure> measures = covering_measures(profile);
  const ElapsedClock clock(profile);
  std::vector<Track> tracks;
  for (const ProfileMeasure& measure : measures) {
    for (Track& track : tracks_of_measure(profile, measure, clock)) {
      track.name = thread_name(profile.threads[track.thread]);
      if (measures.size() > 1 || measure.unit != Unit::nanoseconds) track.name += fmt::format(" ({})", measure.name);
      track.unit = measure.unit;
      std::ranges::stable_sort(track.samples, {}, &TrackSample::elapsed_ns);
      tracks.push_back(std::move(track));
    }
  }
  return tracks;
}

bool is_library(const ProfileModule& module) {
  const std::string_view name = base_name(module.path);
  return name.ends_with(".so") || name.find(".so.") != std::string_view::npos || module.kind == ModuleKind::vdso ||
         module.kind == ModuleKind::kernel_page;
}

bool knows_threads(const Profile& profile) {
  const auto has_name = [](const ProfileThread& thread) { return !thread.comm.empty(); };
  return !profile.has_imports() || std::ranges::any_of(profile.threads, has_name);
}

std::string thread_name(const ProfileThread& thread) { return thread.comm.empty() ? "[unknown]" : thread.comm; }

std::string command_text(const ProfileRecording& recording) { return joined_words(recording.command_line); }

std::string profile_title(const Profile& profile) {
  if (profile.recordings.empty()) return {};
  const ProfileRecording& first = profile.recordings.front();
  const std::span<const std::string> words = first.command_line;
  std::string title(base_name(first.path));
  // The command follows "--", or else starts at the word that gave the first thread its name, cut to 15 bytes.
  auto command = std::ranges::find(words, "--");
  if (command != words.end()) {
    ++command;
  } else if (!words.empty() && !profile.threads.empty()) {
    command = std::find_if(words.begin() + 1, words.end(), [&](const std::string& word) {
      const std::string_view comm = base_name(word).substr(0, 15);
      return !comm.empty() && std::ranges::count(profile.threads, comm, &ProfileThread::comm) != 0;
    });
  }
  if (command != words.end()) title = joined_words({command, words.end()});
  if (profile.recordings.size() > 1) title += fmt::format(" and {} more", profile.recordings.size() - 1);
  return title;
}

}  // namespace regprof
