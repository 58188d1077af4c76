#include "report/field_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantity.h"

namespace regprof {
namespace {

using fields::kCacheLineBytes;
using fields::LayoutRow;

constexpr std::size_t kShownLayouts = 5;
constexpr std::size_t kShownSharedLines = 5;
constexpr std::size_t kShownLineUses = 12;

std::string byte_count(std::int64_t bytes) { return format_count(static_cast<std::uint64_t>(bytes), "byte"); }

std::string layout_summary(const fields::TypeLayout& layout) {
  std::int64_t unused = 0;
  for (const LayoutRow& row : layout.rows) unused += row.is_hole() ? row.size : 0;
  const auto lines = static_cast<std::uint64_t>((layout.size + kCacheLineBytes - 1) / kCacheLineBytes);
  return fmt::format("{}: {} in {}{}", layout.name, byte_count(layout.size), format_count(lines, "cache line"),
                     unused != 0 ? fmt::format(", with {} unused", byte_count(unused)) : "");
}

TextTable layout_table(const ProfileMeasure& measure, const fields::TypeLayout& layout,
                       const fields::LayoutAmounts& amounts) {
  TextTable table{{{"Share"},
                   {std::string(unit_info(measure.unit).title)},
                   {"Offset"},
                   {"Size"},
                   {"Field", TextTable::Kind::verbatim}}};
  std::int64_t line = 0;
  for (std::size_t index = 0; index < layout.rows.size(); ++index) {
    const LayoutRow& row = layout.rows[index];
    if (row.offset / kCacheLineBytes != line) {
      line = row.offset / kCacheLineBytes;
      const std::string_view where = row.offset % kCacheLineBytes != 0 ? ", which starts inside the row above" : "";
      table.rows.push_back({.cells = {"", "", std::to_string(line * kCacheLineBytes), "",
                                      fmt::format("--- cache line {}{} ---", line, where)},
                            .ink = Ink::faint});
    }
    const Amount amount = amounts.rows[index];
    const bool is_last = index + 1 == layout.rows.size();
    table.rows.push_back(
        {.cells = {amount.samples != 0 ? format_share(amount.weight, amounts.total.weight) : "",
                   amount.samples != 0 ? measure.format_short(amount.weight) : "",
                   row.bit_size != 0 ? fmt::format("{}:{}", row.offset, row.bit_offset) : std::to_string(row.offset),
                   row.bit_size != 0 ? format_count(row.bit_size, "bit") : std::to_string(row.size),
                   row.is_hole() ? (is_last ? "(padding)" : "(hole)") : fmt::format("{}: {}", row.name, row.type)},
         .ink = row.is_hole() ? Ink::warning : Ink::plain});
  }
  return table;
}

/// The positions of the layouts with their amounts, the heaviest first.
std::vector<std::pair<std::size_t, fields::LayoutAmounts>> ranked_layouts(const Profile& profile,
                                                                          const ProfileMeasure& measure,
                                                                          const fields::FieldFindings& findings) {
  std::vector<std::pair<std::size_t, fields::LayoutAmounts>> ranked;
  ranked.reserve(findings.layouts.size());
  for (std::size_t index = 0; index < findings.layouts.size(); ++index) {
    ranked.emplace_back(index, fields::layout_amounts(profile, measure, findings, index));
  }
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& layout) { return layout.second.total.weight; });
  return ranked;
}

void write_layout_json(const fields::TypeLayout& layout, const fields::LayoutAmounts& amounts, JsonWriter& json) {
  json.begin_object().member("name", layout.name).member("size", layout.size);
  json.member("cache_line_size", kCacheLineBytes);
  json.member("samples", amounts.total.samples).member("weight", amounts.total.weight).key("fields").begin_array();
  for (std::size_t index = 0; index < layout.rows.size(); ++index) {
    const LayoutRow& row = layout.rows[index];
    if (row.is_hole()) continue;
    json.begin_object()
        .member("name", row.name)
        .member("type", row.type)
        .member("offset", row.offset)
        .member("size", row.size)
        .member("bit_offset", value_if(row.bit_size != 0, unsigned{row.bit_offset}))
        .member("bit_size", value_if(row.bit_size != 0, unsigned{row.bit_size}))
        .member("cache_line", row.offset / kCacheLineBytes)
        .member("samples", amounts.rows[index].samples)
        .member("weight", amounts.rows[index].weight)
        .end_object();
  }
  json.end_array().key("holes").begin_array();
  for (const LayoutRow& row : layout.rows) {
    if (row.is_hole()) json.begin_object().member("offset", row.offset).member("size", row.size).end_object();
  }
  json.end_array().end_object();
}

}  // namespace

bool names_a_field(const Entry& entry) {
  return entry.kind == EntryKind::label &&
         std::ranges::count(fields::kCharges, entry.name, &fields::ChargeInfo::row) == 0;
}

void write_unknown_reasons(const Profile& profile, const ProfileMeasure& measure, TextPage& page) {
  const auto amounts = fields::unknown_amounts(profile, measure);
  if (std::ranges::all_of(amounts, [](Amount amount) { return amount.samples == 0; })) return;
  page.heading("The unknown samples");
  for (std::size_t charge = 0; charge < amounts.size(); ++charge) {
    if (amounts.at(charge).samples == 0) continue;
    page.line(fmt::format("{:>6}  {}", format_share(amounts.at(charge).weight, measure.total.weight),
                          fields::kCharges.at(charge).explanation));
  }
}

void write_type_layouts(const Profile& profile, const ProfileMeasure& measure, const fields::FieldFindings& findings,
                        TextPage& page) {
  const auto ranked = ranked_layouts(profile, measure, findings);
  for (const auto& [index, amounts] : std::span(ranked).first(std::min(ranked.size(), kShownLayouts))) {
    page.heading(layout_summary(findings.layouts[index]));
    page.line(fmt::format("{}, {} of {}", format_count(amounts.total.samples, "sample"),
                          format_share(amounts.total.weight, measure.total.weight), measure.name));
    page.table(layout_table(measure, findings.layouts[index], amounts));
  }
  if (ranked.size() > kShownLayouts) {
    page.line(fmt::format("and {} more of that name, which --json lists", ranked.size() - kShownLayouts), Ink::faint);
  }
}

void write_shared_lines(const Profile& profile, const fields::FieldFindings& findings, TextPage& page) {
  const std::span<const fields::SharedLine> lines = findings.shared_lines;
  for (const fields::SharedLine& line : lines.first(std::min(lines.size(), kShownSharedLines))) {
    page.heading(
        fmt::format("False sharing: threads write the cache line at {:#x} at different offsets", line.address.value));
    page.line(fmt::format("{}, {} of all, in process {}", format_count(line.samples, "sample"),
                          format_share(line.samples, profile.counts.samples), line.pid));
    TextTable table{{{"Offset"},
                     {"Size"},
                     {"Writes"},
                     {"Reads"},
                     {"TID"},
                     {"Thread", TextTable::Kind::text},
                     {"Field", TextTable::Kind::verbatim}}};
    for (const fields::LineUse& use : std::span(line.uses).first(std::min(line.uses.size(), kShownLineUses))) {
      table.rows.push_back({{std::to_string(use.offset), std::to_string(use.size), format_count(use.writes),
                             format_count(use.reads), std::to_string(use.tid), use.comm, use.field}});
    }
    page.table(table);
    if (line.uses.size() > kShownLineUses) {
      page.line(fmt::format("        and {} more, which --json lists", line.uses.size() - kShownLineUses), Ink::faint);
    }
  }
  if (lines.size() > kShownSharedLines) {
    page.line(fmt::format("and {} more lines, which --json lists", lines.size() - kShownSharedLines), Ink::faint);
  }
  if (findings.lacks_registers && lines.empty()) {
    page.line("");
    page.paragraph("Several threads write to memory. Record with --user-regs to check for false sharing.", 0,
                   Ink::faint);
  }
}

void write_field_details_json(const Profile& profile, const ProfileMeasure& measure,
                              const fields::FieldFindings& findings, JsonWriter& json) {
  const auto amounts = fields::unknown_amounts(profile, measure);
  json.key("unknown").begin_array();
  for (std::size_t charge = 0; charge < amounts.size(); ++charge) {
    if (amounts.at(charge).samples == 0) continue;
    json.begin_object().member("reason", fields::kCharges.at(charge).reason);
    json.member("samples", amounts.at(charge).samples).member("weight", amounts.at(charge).weight).end_object();
  }
  json.end_array().key("types").begin_array();
  for (const auto& [index, layout] : ranked_layouts(profile, measure, findings)) {
    write_layout_json(findings.layouts[index], layout, json);
  }
  json.end_array();
}

void write_shared_lines_json(const fields::FieldFindings& findings, JsonWriter& json) {
  json.key("shared_cache_lines").begin_array();
  for (const fields::SharedLine& line : findings.shared_lines) {
    json.begin_object().member("pid", line.pid).member("address", JsonHex{line.address.value});
    json.member("samples", line.samples).key("accesses").begin_array();
    for (const fields::LineUse& use : line.uses) {
      json.begin_object()
          .member("tid", use.tid)
          .member("comm", text_or_null(use.comm))
          .member("offset", use.offset)
          .member("size", use.size)
          .member("field", use.field)
          .member("writes", use.writes)
          .member("reads", use.reads)
          .end_object();
    }
    json.end_array().end_object();
  }
  json.end_array();
}

}  // namespace regprof
