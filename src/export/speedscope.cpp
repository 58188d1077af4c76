#include "export/speedscope.h"

#include <algorithm>

#include "base/text/json_text.h"
#include "base/version.h"
#include "export/tracks.h"
#include "profile/tree/source_tree.h"

namespace regprof {
namespace {

/// Writes as it goes, because the format repeats every stack in full.
class SpeedscopeWriter {
 public:
  SpeedscopeWriter(const Profile& profile, Sink& out) : profile_(profile), out_(out), tree_(profile) {}

  void write() {
    out_.print(R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"regprof@{}",)",
               version());
    out_.print(R"("name":{},"activeProfileIndex":0,"profiles":[)", JsonText(profile_title(profile_)).text());
    const std::vector<Track> tracks = split_into_tracks(profile_);
    for (const Track& track : tracks) {
      if (&track != &tracks.front()) out_.write(',');
      write_track(track);
    }
    const auto describe = [this](const SourceStep& step) { return describe_frame(step); };
    out_.print(R"(],"shared":{{"frames":{}}}}})", JsonText::array(frames_.keys(), describe).text());
    out_.write('\n');
  }

 private:
  void write_track(const Track& track) {
    const auto tid = profile_.threads[track.thread].tid;
    out_.print(R"({{"type":"sampled","name":{},"unit":"{}","startValue":0,"endValue":{},"samples":[)",
               JsonText(tid ? fmt::format("{} {}", track.name, *tid) : track.name).text(),
               track.unit == Unit::nanoseconds ? "nanoseconds" : "none", track.total.weight);
    std::vector<Amount> runs;
    std::vector<std::uint32_t> previous;
    for (const TrackSample& sample : track.samples) {
      std::vector<std::uint32_t> frames = frames_of(profile_.rows[sample.row]);
      // The format has no times, so a run of equal stacks loses nothing as one sample.
      if (frames != previous) {
        if (!runs.empty()) out_.write(',');
        out_.write(JsonText::array(frames).text());
        runs.emplace_back();
        previous = std::move(frames);
      }
      runs.back() += {1, sample.weight};
    }
    out_.print(R"(],"weights":{}}})", JsonText::array(runs, &Amount::weight).text());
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
  [[nodiscard]] JsonText describe_frame(const SourceStep& step) const {
    const ProfileFunction& function = profile_.functions[step.function];
    const std::string& file =
        function.file != kNoFile ? profile_.files[function.file] : profile_.modules[function.module].path;
    if (file.empty()) return JsonText::object({{"name", step.name(profile_)}});
    return JsonText::object({{"name", step.name(profile_)}, {"file", file}});
  }

  const Profile& profile_;
  Sink& out_;
  SourceTree tree_;
  /// speedscope's frames are whole functions.
  Numbering<SourceStep> frames_;
  std::vector<std::uint32_t> frame_of_step_;
};

}  // namespace

void write_speedscope(const Profile& profile, Sink& out) { SpeedscopeWriter(profile, out).write(); }

}  // namespace regprof
