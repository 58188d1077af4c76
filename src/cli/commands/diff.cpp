#include "analysis/audit/audit.h"
#include "base/os/output_file.h"
#include "base/text/quantity.h"
#include "cli/commands/commands.h"
#include "cli/options/profile_options.h"
#include "export/flame_graph.h"
#include "report/diff_report.h"

namespace regprof {
namespace {

class DiffCommand : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{"diff", "Compare two recordings, and tell change from noise",
                     "Matches functions by name, so the program may have been rebuilt, and ranks them by change. A "
                     "change is real if neither sampling nor the machine's varying speed explains it. The two runs "
                     "should do the same work; if they do not, pass --normalize."};
    Option old_path = text_option("OLD", "FILE", "The recording from before the change", report_.old_path);
    Option new_path = text_option("NEW", "FILE", "The recording from after it", report_.new_path);
    old_path.required = new_path.required = true;
    spec.add({old_path,
              new_path,
              {"--fail-above", "PERCENT", "Exit with 1 if real slowdowns add more than this to the whole program",
               [this](const std::string& text) { report_.fail_above_percent = parse_percent(text); }},
              text_option("-o,--output,--svg", "FILE", "Also write a differential flame graph, as SVG", picture_),
              flag_option("--steady", "Trust the machine's speed: allow for sampling noise alone", steady_),
              flag_option("--normalize", "Compare shares, for runs of different lengths", normalize_),
              {"--limit", "N", "List at most N functions; 0 lists all",
               [this](const std::string& text) { report_.limit = parse_count(text); }},
              flag_option("--json", "Print JSON", json_)});
    spec.add(input_.lookup_options());
    spec.add(profile_.options());
    spec.examples = {{"regprof diff regprof.data.old regprof.data", "Compare the last two recordings"},
                     {"regprof diff old.data new.data --fail-above 5 -o diff.svg", "Fail a build that is 5% slower"}};
    return spec;
  }

  int run(Console& console) override {
    if (steady_ && normalize_) throw UsageError("--steady and --normalize exclude each other", "Pass one of them.");
    std::optional<OutputFile> picture;
    if (!picture_.empty()) {
      input_.inputs = {report_.old_path, report_.new_path};
      input_.refuse_to_overwrite(picture_);
      picture.emplace(picture_, OutputFile::Kind::document);
    }
    const Profile before = load(report_.old_path, console.diagnostics);
    const Profile after = load(report_.new_path, console.diagnostics);
    const RunModel model = steady_ ? RunModel::steady : RunModel::noisy;
    const ProfileDiff diff = diff_profiles(before, after, normalize_ ? RunModel::normalized : model);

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
    if (!fails_gate(diff, report_)) return 0;
    throw Error(fmt::format("real slowdowns add {:.1f}% to the program, which is above {}%", diff.slowdown_percent,
                            *report_.fail_above_percent),
                "See the functions that got slower, or raise --fail-above.");
  }

 private:
  Profile load(const std::string& path, Diagnostics& diagnostics) {
    input_.inputs = {path};
    Profile profile = profile_.load(input_, {.timeline = true, .lines = false}, diagnostics);
    if (profile.counts.samples != 0 && audit_profile(profile).verdict == Verdict::poor) {
      diagnostics.warn(fmt::format("{} is a poor recording; `regprof audit` says what to do", path));
    }
    return profile;
  }

  void print(const ProfileDiff& diff, Console& console) const {
    if (json_) {
      write_diff_json(diff, report_, console.out);
    } else {
      TextPage page(console.out, console.width, console.color);
      write_diff_text(diff, report_, page);
    }
    console.out.flush();
  }

  InputOptions input_;
  ProfileOptions profile_;
  DiffReportOptions report_;
  std::string picture_;
  bool steady_ = false;
  bool normalize_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace regprof
