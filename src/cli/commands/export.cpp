#include <unistd.h>

#include <algorithm>

#include "base/os/output_file.h"
#include "base/text/text.h"
#include "cli/commands/commands.h"
#include "cli/options/document_options.h"
#include "export/pgo/optimizer_profile.h"
#include "profile/load/recording_folder.h"
#include "record/convert.h"

namespace regprof {
namespace {

/// A recording is not made from a profile, so it has no writer here: see `write_recording`.
constexpr ExportFormat kRecordingFormat{"perf", ".data .perf", ExportDetail::registers, true, nullptr};

std::vector<ExportFormat> all_export_formats() {
  std::vector<ExportFormat> formats(profile_formats().begin(), profile_formats().end());
  formats.insert(formats.end(), optimizer_formats().begin(), optimizer_formats().end());
  formats.push_back(kRecordingFormat);
  return formats;
}

class ExportCommand : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{"export", "Write a recording as a flame graph, or for another tool",
                     "Writes the samples in another format. Without --format, the extension of -o decides:"};
    Option format = text_option("--format", "FORMAT", "What to write", format_);
    for (const ExportFormat& known : formats_) {
      format.choices.emplace_back(known.name);
      spec.description += fmt::format(" {} for {}{}", join(split(known.extensions, ' '), ", "), known.name,
                                      &known == &formats_.back() ? "." : ";");
    }
    const auto set_count = [this](const std::string& word) {
      document_.writing.count = word == "samples" ? FoldedCount::samples : FoldedCount::weight;
    };
    spec.add({format,
              text_option("-o,--output", "FILE", "Where to write, instead of standard output", output_),
              {"--count",
               "WHAT",
               "What folded lines count; time is weighed in microseconds",
               set_count,
               Arity::one,
               {"samples", "weight"}}});
    spec.add(document_.options());
    spec.add(input_.options());
    spec.add(document_.noting(profile_.options()));
    spec.examples = {{"regprof export -o flame.svg", "Draw a flame graph"},
                     {"regprof export --format folded --comm app", "Print one line for each stack of app's threads"},
                     {"regprof export --by label:query -o flame.svg", "Draw each query's stacks apart"},
                     {"regprof export --format llvm-sample -o app.prof", "Write a profile for clang to optimize by"},
                     {"regprof export -i a.data -i b.data -o both.html", "Merge two recordings into one page"}};
    return spec;
  }

  int run(Console& console) override {
    const ExportFormat& format = chosen_format();
    if (document_.writing.count && format.name != "folded")
      throw UsageError("--count is for folded stacks", "Leave it out.");
    if (format.is_binary && output_ == "-" && isatty(STDOUT_FILENO) != 0) {
      throw UsageError(fmt::format("the {} format is binary, and standard output is a terminal", format.name),
                       "Name a file with -o.");
    }
    document_.check(format, input_, output_);

    if (format.name == kRecordingFormat.name) {
      write_recording(console.diagnostics);
    } else if (format_named(optimizer_formats(), format.name) != nullptr) {
      write_for_optimizer(format, console.diagnostics);
    } else {
      OutputFile file(output_, OutputFile::Kind::document);
      document_.write(format, input_, profile_, console.diagnostics, file);
    }
    return 0;
  }

 private:
  [[nodiscard]] const ExportFormat& chosen_format() const {
    const ExportFormat* format = format_.empty() ? format_of_path(formats_, output_) : format_named(formats_, format_);
    if (format != nullptr) return *format;
    std::vector<std::string_view> names(formats_.size());
    std::ranges::transform(formats_, names.begin(), &ExportFormat::name);
    throw UsageError(
        output_ == "-" ? "no format was chosen" : fmt::format("the name {} does not tell a format", output_),
        fmt::format("Pass --format with one of: {}.", join(names, ", ")));
  }

  void write_for_optimizer(const ExportFormat& format, Diagnostics& diagnostics) {
    if (!document_.writing.label_key.empty())
      throw UsageError(fmt::format("the {} format has no room for --by", format.name), "Leave it out.");
    if (!profile_.rewrite.empty()) {
      throw UsageError(fmt::format("the {} format needs the code where it ran", format.name),
                       "Leave out --mine, --not-mine, --hide, --hide-module and --root.");
    }
    OutputFile file(output_, OutputFile::Kind::document);
    // An interpreter is a program to optimize too.
    profile_.native = true;
    OptimizerProfile optimizer;
    const Profile profile = profile_.load(input_, optimizer.load_options(), diagnostics);
    Sink out(file.fd(), file.name());
    optimizer.write(format, profile, input_.stream.search.sysroot, diagnostics, out);
    out.flush();
    file.publish();
  }

  void write_recording(Diagnostics& diagnostics) const {
    OutputFile file(output_, OutputFile::Kind::recording);
    if (profile_.weight) throw UsageError("a perf.data file has no room for --weight", "Leave it out.");
    if (!profile_.rewrite.empty()) {
      throw UsageError("a perf.data file keeps whole stacks",
                       "Leave out --mine, --not-mine, --hide, --hide-module and --root.");
    }
    if (profile_.wakers) throw UsageError("a perf.data file has no room for --wakers", "Leave it out.");
    if (profile_.latency) throw UsageError("a perf.data file has no room for --latency", "Leave it out.");
    if (profile_.unsampled) throw UsageError("a perf.data file has no room for --unsampled", "Leave it out.");
    if (!document_.writing.label_key.empty())
      throw UsageError("a perf.data file has no room for --by", "Leave it out.");
    if (input_.inputs.size() > 1)
      throw UsageError("the perf format holds one recording", "Give -i once, or merge into another format.");
    const std::vector<std::string> paths = expand_folders({input_.single_path()}, profile_.filter, diagnostics);
    if (paths.size() > 1) {
      throw UsageError(fmt::format("the perf format holds one recording, and the folder has {}", paths.size()),
                       "Name one of its files, or merge them into another format.");
    }
    // The writer drives the stream itself, as it also copies the records that are not samples.
    const FirstPass first_pass(paths, input_.stream, profile_.filter, diagnostics);
    FilterSpec spec = profile_.filter;
    StreamOptions reading = input_.stream;
    // A waker's stack can be one that the filter leaves out.
    reading.gives_wakeups = !spec.chooses_within_events() && spec.events.empty() && spec.keep_waiting;
    const std::unique_ptr<SampleStream> stream = open_samples(first_pass.path(0), reading, diagnostics);
    spec.matches_group_members = true;
    SampleFilter filter(std::move(spec), first_pass.calls());
    filter.begin_recording(stream->info());
    write_perf_data(*stream, std::move(file),
                    {.keeps = [&](const Sample& sample) { return filter.accepts(sample); },
                     .finish = [&] { filter.finish(diagnostics); }},
                    diagnostics);
  }

  const std::vector<ExportFormat> formats_ = all_export_formats();
  InputOptions input_;
  ProfileOptions profile_;
  DocumentOptions document_;
  std::string format_;
  std::string output_ = "-";
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace regprof
