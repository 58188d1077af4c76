#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/os/output_file.h"
#include "base/text/text.h"
#include "cli/commands/commands.h"
#include "cli/options/page_options.h"
#include "cli/options/profile_options.h"
#include "export/firefox.h"
#include "export/flame_graph.h"
#include "export/folded.h"
#include "export/pprof.h"
#include "export/speedscope.h"
#include "record/convert.h"

namespace regprof {
namespace {

/// What a format's writer has to work with.
struct ExportJob {
  const InputOptions& input;
  const ProfileOptions& options;
  const PageOptions& page;
  LoadOptions needs;
  std::optional<FoldedCount> count;
  Diagnostics& diagnostics;
  /// The file behind `out`, for a writer that needs its descriptor.
  OutputFile& file;
  Sink& out;

  [[nodiscard]] Profile load() const { return options.load(input, needs, diagnostics); }

  /// For a format with room for one measure. It says what it leaves out.
  [[nodiscard]] Measure only_measure(const Profile& profile) const {
    Measure measure = main_measure(profile);
    for (EventId id = 0; id < profile.events.size(); ++id) {
      if (measure.includes(id) || profile.events[id].total.samples == 0) continue;
      diagnostics.notice(fmt::format("showing {}; for {}, pass --event", measure.name, profile.events[id].name));
    }
    return measure;
  }
};

void export_folded(const ExportJob& job) {
  const Profile profile = job.load();
  const Measure measure = job.only_measure(profile);
  const FoldedCount count = job.count.value_or(natural_count(measure));
  if (!job.count && count == FoldedCount::weight) {
    job.diagnostics.notice(fmt::format("the numbers are {}, not samples",
                                       measure.unit == Unit::nanoseconds ? "microseconds" : measure.unit_name));
  }
  write_folded(profile, measure, count, job.out);
}

void export_svg(const ExportJob& job) {
  const Profile profile = job.load();
  write_flame_graph(profile, job.only_measure(profile), job.out);
}

void export_perf(const ExportJob& job) {
  if (job.options.weight) throw UsageError("a perf.data file has no room for --weight", "Leave it out.");
  if (job.input.inputs.size() > 1)
    throw UsageError("the perf format holds one recording", "Give -i once, or merge into another format.");
  // The writer drives the stream itself, as it also copies the records that are not samples.
  const std::unique_ptr<SampleStream> stream = open_samples(job.input.single_path(), job.input.stream, job.diagnostics);
  SampleFilter filter(job.options.filter);
  filter.begin_recording(stream->info());
  write_perf_data(*stream, std::move(job.file), [&](const Sample& sample) { return filter.accepts(sample); });
  filter.finish(job.diagnostics);
}

void export_html(const ExportJob& job) { job.page.write(job.input, job.options, job.diagnostics, job.out); }
void export_pprof(const ExportJob& job) { write_pprof(job.load(), job.out); }
void export_firefox(const ExportJob& job) { write_firefox(job.load(), job.out); }
void export_speedscope(const ExportJob& job) { write_speedscope(job.load(), job.out); }

enum class Detail : std::uint8_t {
  functions,
  lines,
  lines_and_timeline,
  samples,  ///< It is a recording itself, and its writer takes the file over.
};

struct ExportFormat {
  std::string_view name;
  /// With spaces between them.
  std::string_view extensions;
  Detail detail;
  /// Not for a terminal.
  bool is_binary;
  void (*write)(const ExportJob&);
};

constexpr auto kExportFormats = std::to_array<ExportFormat>({
    {"folded", ".folded .collapsed .txt", Detail::functions, false, export_folded},
    {"svg", ".svg", Detail::functions, false, export_svg},
    {"html", ".html .htm", Detail::lines_and_timeline, false, export_html},
    {"pprof", ".pprof .pb.gz .pprof.gz .prof", Detail::lines, true, export_pprof},
    {"firefox", ".json", Detail::lines_and_timeline, false, export_firefox},
    {"speedscope", ".speedscope.json .speedscope", Detail::lines_and_timeline, false, export_speedscope},
    {"perf", ".data .perf", Detail::samples, true, export_perf},
});

/// The longest extension decides, so that ".speedscope.json" is not taken for ".json".
const ExportFormat* format_of_path(const std::string& path) {
  const std::string lowered = lower_case(path);
  const ExportFormat* best = nullptr;
  std::size_t best_length = 0;
  for (const ExportFormat& format : kExportFormats) {
    for (const std::string_view extension : split(format.extensions, ' ')) {
      if (!lowered.ends_with(extension) || extension.size() <= best_length) continue;
      best = &format;
      best_length = extension.size();
    }
  }
  return best;
}

class ExportCommand : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{"export", "Write a recording as a flame graph, or for another tool",
                     "Writes the samples in another format. Without --format, the extension of -o decides:"};
    Option format = text_option("--format", "FORMAT", "What to write", format_);
    for (const ExportFormat& known : kExportFormats) {
      format.choices.emplace_back(known.name);
      spec.description += fmt::format(" {} for {}{}", join(split(known.extensions, ' '), ", "), known.name,
                                      &known == &kExportFormats.back() ? "." : ";");
    }
    const auto set_count = [this](const std::string& word) {
      count_ = word == "samples" ? FoldedCount::samples : FoldedCount::weight;
    };
    spec.add({format,
              text_option("-o,--output", "FILE", "Where to write, instead of standard output", output_),
              {"--count",
               "WHAT",
               "What folded lines count; time is weighed in microseconds",
               set_count,
               Arity::one,
               {"samples", "weight"}}});
    spec.add(page_.options());
    spec.add(input_.options());
    spec.add(profile_.options());
    spec.examples = {{"regprof export -o flame.svg", "Draw a flame graph"},
                     {"regprof export --format folded --comm app", "Print one line for each stack of app's threads"},
                     {"regprof export -i a.data -i b.data -o both.html", "Merge two recordings into one page"}};
    return spec;
  }

  int run(Console& console) override {
    const ExportFormat& format = chosen_format();
    if (count_ && format.name != "folded") throw UsageError("--count is for folded stacks", "Leave it out.");
    if (format.is_binary && output_ == "-" && isatty(STDOUT_FILENO) != 0) {
      throw UsageError(fmt::format("the {} format is binary, and standard output is a terminal", format.name),
                       "Name a file with -o.");
    }
    input_.refuse_to_overwrite(output_);

    const bool is_recording = format.detail == Detail::samples;
    OutputFile file(output_, is_recording ? OutputFile::Kind::recording : OutputFile::Kind::document);
    Sink out(file.fd(), file.name());
    const LoadOptions needs{format.detail == Detail::lines_and_timeline, format.detail != Detail::functions};
    format.write({input_, profile_, page_, needs, count_, console.diagnostics, file, out});
    if (is_recording) return 0;
    out.flush();
    file.publish();
    return 0;
  }

 private:
  [[nodiscard]] const ExportFormat& chosen_format() const {
    if (!format_.empty()) return *std::ranges::find(kExportFormats, format_, &ExportFormat::name);
    if (const ExportFormat* format = format_of_path(output_)) return *format;
    std::array<std::string_view, kExportFormats.size()> names;
    std::ranges::transform(kExportFormats, names.begin(), &ExportFormat::name);
    throw UsageError(
        output_ == "-" ? "no format was chosen" : fmt::format("the name {} does not tell a format", output_),
        fmt::format("Pass --format with one of: {}.", join(names, ", ")));
  }

  InputOptions input_;
  ProfileOptions profile_;
  PageOptions page_;
  std::string format_;
  std::string output_ = "-";
  std::optional<FoldedCount> count_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace regprof
