#include "export/speedscope.h"

#include <algorithm>

#include "base/text/json_writer.h"
#include "base/version.h"
#include "export/tracks.h"
#include "profile/tree/source_tree.h"

namespace regprof {
namespace {

/// Writes as it goes, because the format repeats every stack in full.
class SpeedscopeWriter {
 public:
  SpeedscopeWriter(const Profile& profile, Sink& out) : profile_(profile), json_(out), tree_(profile) {}

  void write() {
    json_.begin_object()
        .member("$schema", "https://www.speedscope.app/file-format-schema.json")
        .member("exporter", fmt::format("regprof@{}", version()))
        .member("name", profile_title(profile_))
        .member("activeProfileIndex", 0);
    json_.key("profiles").begin_array();
    for (const Track& track : split_into_tracks(profile_)) write_track(track);
    json_.end_array().key("shared").begin_object().key("frames").begin_array();
    for (const SourceStep& step : frames_.keys()) write_frame(step);
    json_.end_array().end_object().end_object().end_line();
  }

 private:
  void write_track(const Track& track) {
    const auto tid = profile_.threads[track.thread].tid;
    json_.begin_object()
        .member("type", "sampled")
        .member("name", tid ? fmt::format("{} {}", track.name, *tid) : track.name)
        .member("unit", track.unit == Unit::nanoseconds ? "nanoseconds" : "none")
        .member("startValue", 0)
        .member("endValue", track.total.weight);
    json_.key("samples").begin_array();
    std::vector<Amount> runs;
    std::vector<std::uint32_t> previous;
    for (const TrackSample& sample : track.samples) {
      std::vector<std::uint32_t> frames = frames_of(profile_.rows[sample.row]);
      // The format has no times, so a run of equal stacks loses nothing as one sample.
      if (frames != previous) {
        json_.array(frames);
        runs.emplace_back();
        previous = std::move(frames);
      }
      runs.back() += {1, sample.weight};
    }
    json_.end_array().key("weights").array(runs, &Amount::weight).end_object();
  }

  /// Root first.
  std::vector<std::uint32_t> frames_of(const ProfileRow& row) {
    std::uint32_t node = tree_.add(row);
    while (frame_of_step_.size() < tree_.steps().size()) {
      frame_of_step_.push_back(frames_(tree_.steps()[frame_of_step_.size()].whole_function()));
    }
    std::vector<std::uint32_t> frames;
    for (; node != SourceTree::kNoParent; node = tree_.nodes()[node].first) {
      frames.push_back(frame_of_step_[tree_.nodes()[node].second]);
    }
    std::ranges::reverse(frames);
    return frames;
  }

  /// speedscope colours by file, so a function without one gives its module.
  void write_frame(const SourceStep& step) {
    const ProfileFunction& function = profile_.functions[step.function];
    const std::string& file =
        function.file != kNoFile ? profile_.files[function.file] : profile_.modules[function.module].path;
    json_.begin_object().member("name", step.name(profile_));
    if (!file.empty()) json_.member("file", file);
    json_.end_object();
  }

  const Profile& profile_;
  JsonWriter json_;
  SourceTree tree_;
  /// speedscope's frames are whole functions.
  Numbering<SourceStep> frames_;
  std::vector<std::uint32_t> frame_of_step_;
};

}  // namespace

void write_speedscope(const Profile& profile, Sink& out) { SpeedscopeWriter(profile, out).write(); }

}  // namespace regprof
