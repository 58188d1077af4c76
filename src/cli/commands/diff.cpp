#include <algorithm>
#include <filesystem>

#include "analysis/audit/audit.h"
#include "analysis/audit/time_findings.h"
#include "base/os/output_file.h"
#include "base/text/dates.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "cli/commands/commands.h"
#include "cli/options/diff_sides.h"
#include "cli/options/label_options.h"
#include "cli/options/page_options.h"
#include "cli/options/profile_options.h"
#include "cli/options/recording_folders.h"
#include "export/flame_graph.h"
#include "profile/labels.h"
#include "report/diff_report.h"

namespace regprof {
namespace {

/// A slowdown could hide there.
bool lacks_time(const std::vector<Profile>& runs) {
  const auto matters = [](const Finding& finding) { return finding.verdict != Verdict::good; };
  return std::ranges::any_of(
      runs, [&](const Profile& run) { return std::ranges::any_of(find_unsampled_time(run), matters); });
}

class DiffCommand : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{"diff", "Compare two recordings, and tell change from noise",
                     "Matches functions by name, so the program may have been rebuilt, and puts first the functions of "
                     "yours that changed, with the library code that they use. A "
                     "change is real if neither sampling nor the machine's varying speed explains it. With several "
                     "runs a side, that noise is measured. The runs should do the same work; if they do not, pass "
                     "--normalize."};
    Option old_path =
        list_option("OLD", "FILE", "The recording from before the change, or a folder of runs", old_paths_);
    Option new_path = list_option("NEW", "FILE", "The same from after it", new_paths_);
    old_path.arity = new_path.arity = Arity::one;
    spec.add({old_path,
              new_path,
              list_option("--old", "FILE", "One more run from before the change", old_paths_),
              list_option("--new", "FILE", "One more run from after it", new_paths_),
              list_option("-i,--input", "FILE",
                          "Compare two parts of this store, folder or recording. OLD and NEW are then each a label, "
                          "as in version=1.4, or dates, as in 03:00..03:15",
                          whole_),
              by_label_option("function", "Compare functions, or the values of a label", label_key_),
              {"--fail-above", "PERCENT", "Exit with 1 if real slowdowns add more than this to the whole program",
               [this](const std::string& text) { report_.fail_above_percent = parse_percent(text); }},
              text_option("-o,--output,--svg", "FILE", "Also write a differential flame graph, as SVG", picture_),
              flag_option("--steady", "Trust the machine's speed: allow for sampling noise alone", steady_),
              flag_option("--normalize", "Compare shares, for runs of different lengths", normalize_),
              {"--limit", "N", "List at most N functions; 0 lists all",
               [this](const std::string& text) { report_.limit = parse_count(text); }},
              page_.option(),
              flag_option("--json", "Print JSON", json_)});
    spec.add(input_.lookup_options());
    spec.add(profile_.options());
    spec.examples = {{"regprof diff regprof.data.old regprof.data", "Compare the last two recordings"},
                     {"regprof diff old.data new.data --fail-above 5 -o diff.svg", "Fail a build that is 5% slower"},
                     {"regprof diff old.data new.data --by label:query", "Find the queries that got slower"},
                     {"regprof diff old-runs/ new-runs/ --fail-above 5", "The same with the noise of several runs"},
                     {"regprof diff -i clickhouse://db:8123/profiles version=1.4 version=1.5 --normalize",
                      "Compare two releases in a store"}};
    return spec;
  }

  int run(Console& console) override {
    if (steady_ && normalize_) throw UsageError("--steady and --normalize exclude each other", "Pass one of them.");
    if (old_paths_.empty() || new_paths_.empty()) {
      throw UsageError(old_paths_.empty() ? "diff needs OLD" : "diff needs NEW", "See 'regprof diff --help'.");
    }
    report_.old_path = join(old_paths_, ", ");
    report_.new_path = join(new_paths_, ", ");
    const std::vector<std::string> old_runs = whole_.empty() ? recordings_in(old_paths_) : old_paths_;
    const std::vector<std::string> new_runs = whole_.empty() ? recordings_in(new_paths_) : new_paths_;
    std::optional<OutputFile> picture;
    if (!picture_.empty()) {
      input_.inputs = old_runs;
      input_.inputs.insert(input_.inputs.end(), new_runs.begin(), new_runs.end());
      if (!whole_.empty()) input_.inputs = whole_;
      input_.refuse_to_overwrite(picture_);
      picture.emplace(picture_, OutputFile::Kind::document);
    }
    input_.importing.folded_column = FoldedColumn::before;
    std::vector<Profile> before = load(old_runs, console.diagnostics);
    input_.importing.folded_column = FoldedColumn::after;
    std::vector<Profile> after = load(new_runs, console.diagnostics);
    if (can_add_unsampled(before) && can_add_unsampled(after) && (lacks_time(before) || lacks_time(after))) {
      console.diagnostics.notice("the samples lack some of the CPU time, which is compared as [unsampled]");
      profile_.unsampled = true;
      before = load(old_runs, console.diagnostics);
      after = load(new_runs, console.diagnostics);
    }
    if (!whole_.empty() && !normalize_) warn_of_unequal_sides(before, after, console.diagnostics);
    if (!label_key_.empty()) check_label_key(before, after, console.diagnostics);
    const RunModel model = steady_ ? RunModel::steady : RunModel::noisy;
    const ProfileDiff diff = diff_runs(before, after, normalize_ ? RunModel::normalized : model,
                                       {label_key_, picture.has_value(), !profile_.rewrite.my_code});

    if (picture) {
      Sink out(picture->fd(), picture->name());
      write_diff_flame_graph(diff, fmt::format("{} against {}", report_.new_path, report_.old_path), out);
      out.flush();
      picture->publish();
    }
    try {
      if (picture_ != "-") print(diff, console);
    } catch (const OutputClosed&) {
      // A closed pipe, as with `| head`, must not turn a failed gate into exit status 0.
      if (!fails_gate(diff, report_)) throw;
    }
    if (!fails_gate(diff, report_)) {
      if (report_.fail_above_percent && (json_ || picture_ == "-"))
        console.diagnostics.notice(gate_verdict(diff, report_));
      return 0;
    }
    throw Error(fmt::format("real slowdowns add {:.1f}% to the program, which is above {}%", diff.slowdown_percent,
                            *report_.fail_above_percent),
                "See the functions that got slower, or raise --fail-above.");
  }

 private:
  std::vector<Profile> load(const std::vector<std::string>& paths, Diagnostics& diagnostics) {
    std::vector<Profile> runs;
    for (const std::string& path : paths) {
      input_.inputs = whole_.empty() ? std::vector{path} : whole_;
      ProfileOptions options = profile_;
      if (!whole_.empty()) options.filter = filter_of_side(profile_.filter, path, now_ns_);
      input_.store_detail = {.tasks = false, .only_label = label_key_};
      const Profile& run = runs.emplace_back(
          options.load(input_, {.timeline = true, .lines = false, .files = label_key_.empty()}, diagnostics));
      if (run.has_imports()) {
        diagnostics.warn(
            "another tool's profile does not say what was lost, how the work varied over time or how fast the machine "
            "ran, so the noise of one run is only assumed; a folder of runs on each side measures it");
      }
      if (run.counts.samples != 0 && audit_profile(run).verdict == Verdict::poor) {
        diagnostics.warn(fmt::format("{} is a poor recording; `regprof audit` says what to do", path));
      }
    }
    return runs;
  }

  void check_label_key(const std::vector<Profile>& before, const std::vector<Profile>& after,
                       Diagnostics& diagnostics) const {
    std::vector<const Profile*> runs;
    runs.reserve(before.size() + after.size());
    for (const Profile& run : before) runs.push_back(&run);
    for (const Profile& run : after) runs.push_back(&run);
    require_label_key(runs, label_key_);
    for (const Profile* run : runs) {
      if (run->counts.samples == 0 || std::ranges::binary_search(label_keys(*run), label_key_)) continue;
      diagnostics.warn(fmt::format("no sample of {} has the label {}", run->recordings.front().path, label_key_));
    }
  }

  [[nodiscard]] bool can_add_unsampled(const std::vector<Profile>& runs) const {
    if (!whole_.empty()) return false;
    if (profile_.unsampled || profile_.weight || profile_.latency || profile_.filter.chooses_within_events())
      return false;
    return std::ranges::all_of(runs, [](const Profile& run) {
      const ProfileRecording& recording = run.recordings.front();
      std::error_code ignored;
      return recording.time && !recording.capture.is_filtered &&
             std::filesystem::is_regular_file(recording.path, ignored);
    });
  }

  void print(const ProfileDiff& diff, Console& console) const {
    if (json_) {
      write_diff_json(diff, report_, console.out);
    } else {
      TextPage page = page_.page(console);
      write_diff_text(diff, report_, page);
    }
    console.out.flush();
  }

  std::vector<std::string> old_paths_;
  std::vector<std::string> new_paths_;
  /// From -i. The sides are then parts of it.
  std::vector<std::string> whole_;
  std::uint64_t now_ns_ = date_now_ns();
  InputOptions input_;
  ProfileOptions profile_;
  DiffReportOptions report_;
  std::string label_key_;
  std::string picture_;
  bool steady_ = false;
  bool normalize_ = false;
  bool json_ = false;
  PageOptions page_;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace regprof
