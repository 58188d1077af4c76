#include "export/speedscope.h"

#include <algorithm>

#include "base/text/json_writer.h"
#include "base/version.h"
#include "export/tracks.h"
#include "profile/numbering.h"
#include "profile/tree/call_tree.h"

namespace regprof {
namespace {

/// Writes as it goes, because the format repeats every stack in full.
class SpeedscopeWriter {
 public:
  SpeedscopeWriter(const Profile& profile, Sink& out, const std::string& label_key)
      : profile_(profile), json_(out), tree_(build_frame_tree(profile, label_key)) {}

  void write() {
    json_.begin_object()
        .member("$schema", "https://www.speedscope.app/file-format-schema.json")
        .member("exporter", fmt::format("regprof@{}", version()))
        .member("name", profile_title(profile_))
        .member("activeProfileIndex", 0);
    json_.key("profiles").begin_array();
    for (const Track& track : split_into_tracks(profile_)) write_track(track);
    json_.end_array().key("shared").begin_object().key("frames").begin_array();
    for (const EntryId entry : frames_.keys()) write_frame(tree_.entries[entry]);
    json_.end_array().end_object().end_object().end_line();
  }

 private:
  void write_track(const Track& track) {
    const auto tid = profile_.threads[track.thread].tid;
    json_.begin_object()
        .member("type", "sampled")
        .member("name", tid ? fmt::format("{} {}", track.name, *tid) : track.name)
        .member("unit",
                track.unit == Unit::nanoseconds || track.unit == Unit::bytes ? unit_info(track.unit).name : "none")
        .member("startValue", 0)
        .member("endValue", track.total.weight);
    json_.key("samples").begin_array();
    std::vector<Amount> runs;
    std::vector<std::uint32_t> previous;
    for (const TrackSample& sample : track.samples) {
      std::vector<std::uint32_t> frames = frames_of(tree_.leaves[sample.row]);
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
  std::vector<std::uint32_t> frames_of(NodeId leaf) {
    std::vector<std::uint32_t> frames;
    for (NodeId node = leaf; node != CallTree::kRoot; node = tree_.nodes[node].parent) {
      frames.push_back(tree_.entry_of(node).first_in_function);
    }
    std::ranges::reverse(frames);
    for (std::uint32_t& frame : frames) frame = frames_(frame);
    return frames;
  }

  /// speedscope colours by file, so a function without one gives its module.
  void write_frame(const Entry& entry) {
    const ProfileFunction& function = profile_.functions[entry.source.function];
    const std::string& file =
        function.file != kNoFile ? profile_.files[function.file] : profile_.modules[function.module].path;
    json_.begin_object().member("name", entry.name);
    if (!file.empty()) json_.member("file", file);
    json_.end_object();
  }

  const Profile& profile_;
  JsonWriter json_;
  CallTree tree_;
  /// speedscope's frames are whole functions.
  Numbering<EntryId> frames_;
};

}  // namespace

void write_speedscope(const Profile& profile, Sink& out, const std::string& label_key) {
  SpeedscopeWriter(profile, out, label_key).write();
}

}  // namespace regprof
