#include "export/formats.h"

#include <algorithm>
#include <array>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "export/firefox.h"
#include "export/flame_graph.h"
#include "export/html/html.h"
#include "export/otlp.h"
#include "export/pgo/go_start_lines.h"
#include "export/pprof.h"
#include "export/speedscope.h"
#include "export/spread_samples.h"

namespace regprof {
namespace {

/// For a format with room for one measure. It says what it leaves out.
ProfileMeasure only_measure(const ExportJob& job) {
  const Profile& profile = job.profile;
  ProfileMeasure measure = main_measure(profile);
  for (const ProfileMeasure& other : sampled_measures(profile)) {
    if (measure.overlaps(other)) continue;
    job.diagnostics.notice(fmt::format("showing {}; for {}, pass --event", measure.name, other.name));
  }
  return measure;
}

void export_folded(const ExportJob& job) {
  const ProfileMeasure measure = only_measure(job);
  const FoldedCount count = job.options.count.value_or(natural_count(measure));
  if (!job.options.count && count == FoldedCount::weight && measure.unit != Unit::samples) {
    job.diagnostics.notice(fmt::format("the numbers are {}, not samples",
                                       measure.unit == Unit::nanoseconds ? "microseconds" : measure.unit_name));
  }
  write_folded(job.profile, measure, count, job.out, job.options.label_key);
}

/// People send pages on, so they should know that their code is in them.
void announce_sources(const Profile& profile, const std::vector<PageSource>& sources, Diagnostics& diagnostics) {
  constexpr std::size_t kMostNamed = 3;
  if (sources.empty()) return;
  std::vector<std::string_view> names;
  for (const PageSource& source : std::span(sources).first(std::min(sources.size(), kMostNamed))) {
    names.push_back(base_name(profile.files[source.file]));
  }
  if (sources.size() > kMostNamed) names.emplace_back("and the others that its Audit tab lists");
  diagnostics.notice(fmt::format("the page holds lines of {} ({}); --no-source leaves them out",
                                 format_count(sources.size(), "source file"), printable(join(names, ", "))));
}

void export_html(const ExportJob& job) {
  std::vector<PageSource> sources;
  if (job.options.with_sources) sources = gather_sources(job.profile, job.options.sysroot);
  announce_sources(job.profile, sources, job.diagnostics);
  write_html({job.profile, job.registers, sources, job.options.label_key, job.page}, job.out);
}

void export_svg(const ExportJob& job) {
  write_flame_graph(job.profile, only_measure(job), job.out, job.options.label_key);
}

void export_pprof(const ExportJob& job) {
  if (!job.options.label_key.empty()) {
    job.diagnostics.notice("a pprof file has every label, and `pprof -tagroot=KEY` puts the stacks on one of them");
  }
  write_pprof(job.profile, job.out, {.start_lines = go_start_lines(job.profile, job.options.sysroot, job.diagnostics)});
}

void export_otlp(const ExportJob& job) {
  if (!job.options.label_key.empty()) job.diagnostics.notice("an OTLP file has every label, as an attribute");
  write_otlp(job.profile, job.out);
}

/// For a writer that needs nothing but the profile and the label at its roots.
template <void (*kWrite)(const Profile&, Sink&, const std::string&)>
void export_with(const ExportJob& job) {
  kWrite(job.profile, job.out, job.options.label_key);
}

/// For a format that is made of single samples, which a profile of sums lacks.
template <void (*kWrite)(const ExportJob&)>
void with_single_samples(const ExportJob& job) {
  if (job.profile.has_timeline) return kWrite(job);
  const Profile spread = spread_into_samples(job.profile, job.diagnostics);
  kWrite({spread, job.registers, job.options, job.diagnostics, job.out});
}

constexpr auto kProfileFormats = std::to_array<ExportFormat>({
    {"folded", ".folded .collapsed .txt", ExportDetail::functions, false, export_folded},
    {"svg", ".svg", ExportDetail::functions, false, export_svg},
    {"html", ".html .htm", ExportDetail::registers, false, export_html},
    {"pprof", ".pprof .pb.gz .pprof.gz .prof .pgo", ExportDetail::lines, true, export_pprof},
    {"otlp", ".otlp", ExportDetail::lines, true, export_otlp},
    {"firefox", ".json", ExportDetail::timeline, false, with_single_samples<export_with<write_firefox>>},
    {"speedscope", ".speedscope.json .speedscope", ExportDetail::timeline, false,
     with_single_samples<export_with<write_speedscope>>},
});

}  // namespace

std::span<const ExportFormat> profile_formats() { return kProfileFormats; }

const ExportFormat* format_named(std::span<const ExportFormat> formats, std::string_view name) {
  const auto format = std::ranges::find(formats, name, &ExportFormat::name);
  return format != formats.end() ? &*format : nullptr;
}

const ExportFormat* format_of_path(std::span<const ExportFormat> formats, std::string_view path) {
  const std::string lowered = lower_case(path);
  const ExportFormat* best = nullptr;
  std::size_t best_length = 0;
  for (const ExportFormat& format : formats) {
    for (const std::string_view extension : split(format.extensions, ' ')) {
      // The longest extension decides, so that ".speedscope.json" is not taken for ".json".
      if (!lowered.ends_with(extension) || extension.size() <= best_length) continue;
      best = &format;
      best_length = extension.size();
    }
  }
  return best;
}

LoadOptions load_options_for(ExportDetail detail, RegisterTables& registers) {
  LoadOptions options{.timeline = detail >= ExportDetail::timeline, .lines = detail >= ExportDetail::lines};
  if (detail >= ExportDetail::registers) {
    options.on_sample = [&registers](const Sample& sample, const Profile& so_far, std::uint32_t row) {
      registers.add(sample, so_far, row);
    };
  }
  return options;
}

}  // namespace regprof
