#include "report/audit_report.h"

#include <algorithm>

#include "base/text/json_writer.h"
#include "base/text/quantity.h"
#include "report/report_parts.h"

namespace regprof {
namespace {

constexpr std::size_t kMostListed = 10;

template <class Item>
std::span<const Item> first_listed(const std::vector<Item>& items, bool everything) {
  return std::span(items).first(everything ? items.size() : std::min(items.size(), kMostListed));
}

void mention_unlisted(std::size_t count, bool everything, TextPage& page) {
  if (everything || count <= kMostListed) return;
  page.line(fmt::format("and {} more, which --all lists", format_count(count - kMostListed)), Ink::faint);
}

std::string share_text(const Share& share) {
  return format_share(share.part, share.whole) + (share.of.empty() ? "" : " of " + share.of);
}

void write_measure_table(const Audit& audit, TextPage& page) {
  constexpr auto kText = TextTable::Kind::text;
  TextTable table{{{"Samples"}, {"Weight"}, {"Broken"}, {"Verdict", kText}, {"Measure", kText}}};
  for (const MeasureAudit& each : audit.measures) {
    table.rows.push_back(
        {{format_count(each.total.samples), each.measure.format_short(each.total.weight),
          format_share(each.broken_weight, each.total.weight), std::string(name(each.verdict)), each.measure.name}});
  }
  page.heading("Measures");
  page.table(table);
}

void write_count_table(const Profile& profile, const Audit& audit, TextPage& page) {
  TextTable table{{{"Samples"}, {"Share"}, {"By", TextTable::Kind::text}, {"Value", TextTable::Kind::text}}};
  const auto add = [&](std::string_view group, std::span<const std::string_view> names,
                       std::span<const std::uint64_t> counts) {
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (counts[index] == 0) continue;
      table.rows.push_back({{format_count(counts[index]), format_share(counts[index], profile.counts.samples),
                             std::string(std::exchange(group, "")), std::string(names[index])}});
    }
  };
  add("stack end", kStackEndNames, profile.counts.stack_ends);
  add("mode", kModeNames, profile.counts.modes);
  add("note", kNoteNames, profile.counts.notes);
  add("frames", std::to_array<std::string_view>({"some guessed", "leaf without a name"}),
      std::array{audit.guessed_stacks, audit.unnamed});
  page.heading("Counts");
  page.table(table);
}

void write_break_sites(const Profile& profile, const Audit& audit, bool everything, TextPage& page) {
  constexpr auto kText = TextTable::Kind::text;
  TextTable table{{{"Samples"}, {"Share"}, {"Reason", kText}, {"Module", kText, true}, {"Last function", kText}}};
  for (const BreakSite& site : first_listed(audit.break_sites, everything)) {
    const ProfileFunction& function = profile.functions[site.function];
    table.rows.push_back({{format_count(site.samples), share_text(site.share), std::string(name(site.end)),
                           module_label(profile, function.module), function.name}});
  }
  page.heading("Where stacks break");
  page.table(table);
  mention_unlisted(audit.break_sites.size(), everything, page);
}

void write_finding(const Finding& finding, TextPage& page) {
  std::string title = finding.kind;
  if (finding.samples != 0) title += ": " + format_count(finding.samples, "sample");
  if (finding.share.whole != 0) {
    title += finding.samples != 0 ? fmt::format(" ({})", share_text(finding.share)) : ": " + share_text(finding.share);
  }
  constexpr std::array kInks{Ink::plain, Ink::warning, Ink::warning, Ink::bad};
  page.line(title, kInks.at(static_cast<std::size_t>(finding.verdict)));
  page.paragraph(finding.summary, 2);
  page.paragraph(
      fmt::format("To do ({}): {}", finding.needs_new_recording ? "needs a new recording" : "no new recording",
                  finding.remedy),
      2);
}

void write_named_counts(std::span<const std::string_view> names, std::span<const std::uint64_t> counts,
                        JsonWriter& json) {
  json.begin_object();
  for (std::size_t index = 0; index < names.size(); ++index) json.member(names[index], counts[index]);
  json.end_object();
}

}  // namespace

void write_audit_text(const Profile& profile, const Audit& audit, bool everything, TextPage& page) {
  constexpr std::array<std::string_view, 4> kVerdicts{
      "Good: this recording can be trusted.", "Fair: this recording can be used, within the limits below.",
      "Unknown: another tool's profile cannot be audited.", "Poor: this recording can mislead."};
  page.paragraph(kVerdicts.at(static_cast<std::size_t>(audit.verdict)), 0, Ink::strong);
  const std::string throttles = ", throttled " + format_count(profile.totals.throttles, "time");
  page.paragraph(sample_summary(profile) + (profile.has_imports() ? "" : throttles));
  if (const auto time = time_balance(profile)) page.paragraph(time_summary(*time));
  if (audit.measures.size() > 1) write_measure_table(audit, page);
  if (profile.counts.samples != 0) write_count_table(profile, audit, page);
  if (!audit.break_sites.empty()) write_break_sites(profile, audit, everything, page);
  if (audit.findings.empty()) return;
  page.heading("Findings");
  for (const Finding& finding : first_listed(audit.findings, everything)) write_finding(finding, page);
  mention_unlisted(audit.findings.size(), everything, page);
}

void write_audit_json(const Profile& profile, const Audit& audit, Sink& out) {
  const auto write_site = [&](const BreakSite& site, JsonWriter& json) {
    const ProfileFunction& function = profile.functions[site.function];
    json.begin_object()
        .member("stack_end", name(site.end))
        .member("module", text_or_null(profile.modules[function.module].path))
        .member("function", function.name)
        .member("samples", site.samples)
        .end_object();
  };
  const auto write_finding_json = [&](const Finding& finding, JsonWriter& json) {
    const ProfileModule& module = profile.modules[finding.module];
    json.begin_object()
        .member("kind", finding.kind)
        .member("verdict", name(finding.verdict))
        .member("samples", finding.samples)
        .member("module", text_or_null(module.path))
        .member("build_id", text_or_null(module.build_id.hex()))
        .member("summary", finding.summary)
        .member("remedy", finding.remedy)
        .member("needs_new_recording", finding.needs_new_recording)
        .member("share", value_if(finding.share.whole != 0, finding.share.fraction()))
        .member("share_of", text_or_null(finding.share.of))
        .end_object();
  };
  const auto write_measure = [](const MeasureAudit& each, JsonWriter& json) {
    json.begin_object()
        .member("name", each.measure.name)
        .member("unit", each.measure.unit_name)
        .member("verdict", name(each.verdict))
        .member("samples", each.total.samples)
        .member("weight", each.total.weight)
        .member("whole_weight", each.whole_weight)
        .member("broken_weight", each.broken_weight)
        .end_object();
  };
  const SampleCounts& counts = profile.counts;
  JsonWriter json(out);
  json.begin_object()
      .member("samples", counts.samples)
      .member("lost", value_if(!profile.has_imports(), profile.totals.lost));
  write_named_counts(kModeNames, counts.modes, json.key("modes"));
  write_named_counts(kNoteNames, counts.notes, json.key("notes"));
  write_named_counts(kStackEndNames, counts.stack_ends, json.key("stack_ends"));
  json.member("verdict", name(audit.verdict))
      .member("throttles", profile.totals.throttles)
      .member("skipped_guests", profile.totals.skipped_guests)
      .member("filtered_out", counts.filtered_out)
      .member("whole_stacks", audit.whole_stacks)
      .member("broken_stacks", audit.broken_stacks)
      .member("guessed_stacks", audit.guessed_stacks)
      .member("corrected", audit.corrected)
      .member("unnamed", audit.unnamed);
  write_time_json(profile, json);
  json.key("measures").array(audit.measures, write_measure);
  json.key("breaks").array(audit.break_sites, write_site);
  json.key("findings").array(audit.findings, write_finding_json);
  json.end_object().end_line();
}

}  // namespace regprof
