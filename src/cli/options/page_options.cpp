#include "cli/options/page_options.h"

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "export/html/html.h"

namespace regprof {
namespace {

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

}  // namespace

std::vector<Option> PageOptions::options() {
  return {flag_option("--no-source", "Put no source text in an HTML page", with_sources, false)};
}

void PageOptions::write(const InputOptions& input, const ProfileOptions& profile_options, Diagnostics& diagnostics,
                        Sink& out) const {
  RegisterTables registers;
  const auto count_registers = [&](const Sample& sample, const Profile& so_far, std::uint32_t row) {
    registers.add(sample, so_far, row);
  };
  const Profile profile = profile_options.load(input, {.timeline = true, .on_sample = count_registers}, diagnostics);
  std::vector<PageSource> sources;
  if (with_sources) sources = gather_sources(profile, input.stream.search.sysroot);
  announce_sources(profile, sources, diagnostics);
  write_html(profile, registers, sources, out);
}

}  // namespace regprof
