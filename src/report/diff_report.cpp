#include "report/diff_report.h"

#include <algorithm>
#include <cmath>

#include "base/text/json_writer.h"
#include "base/text/quantity.h"
#include "profile/labels.h"
#include "query/names/short_names.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

constexpr std::size_t kRealRows = 20;
constexpr std::size_t kNoiseRows = 5;
constexpr std::size_t kPartRows = 8;
constexpr double kLeastNoisePercent = 0.4;

std::string format_factor(const Change& change) { return fmt::format("×{:.3f}", change.scale); }

double expected_weight(const Change& change) { return change.scale * static_cast<double>(change.before.weight); }

/// None if there was nothing before.
std::optional<double> percent_of_before(const Change& change, double weight) {
  const double expected = expected_weight(change);
  return expected == 0 ? std::nullopt : std::optional(100 * weight / expected);
}

double percent_of_program(const ProfileDiff& diff, const Change& change) {
  return 100 * change.delta / std::max(1.0, diff.scale * static_cast<double>(diff.before.total.weight));
}

std::string_view verdict_of(const Change& change) {
  if (!change.is_real) return "noise";
  return change.delta > 0 ? "slower" : "faster";
}

/// Whether the old and the new amount alone would give another percentage than the one that is shown.
bool is_scaled(const Change& change) { return change.before.weight != 0 && std::abs(change.scale - 1) >= 0.0005; }

bool has_factors(std::span<const FunctionChange> functions) {
  return std::ranges::any_of(functions, is_scaled, &FunctionChange::net_change);
}

/// What a row of the tables is.
std::string_view row_noun(const ProfileDiff& diff) { return diff.label_key.empty() ? "function" : "value"; }

std::string remark_on(const FunctionChange& function) {
  constexpr std::size_t kNameColumns = 28;
  const auto about = [&](std::string_view words, const std::string& other) {
    return fmt::format("[{} {}]", words, fit_name(bare_name(other), kNameColumns));
  };
  if (!function.counterpart.empty()) {
    if (bare_name(function.name) == bare_name(function.counterpart)) return "[signature changed]";
    return about(function.total.after == Amount{} ? "replaced by" : "in place of", function.counterpart);
  }
  if (function.holds_changes) return "[changed inside; the sum is within noise]";
  std::string remark = function.basis == Basis::self  ? ""
                       : function.basis == Basis::own ? "[with libraries]"
                                                      : "[with callees]";
  if (!function.under.empty()) remark += (remark.empty() ? "" : " ") + about("under", function.under);
  return remark;
}

TextTable change_table(const ProfileDiff& diff, std::span<const FunctionChange> functions) {
  using Kind = TextTable::Kind;
  const bool shows_factors = has_factors(functions);
  TextTable table{{{"Change"}, {"Noise"}, {"Of program"}, {"Old", Kind::number, true}}};
  if (shows_factors) table.columns.push_back({"Factor", Kind::number, true});
  table.columns.insert(table.columns.end(), {{"New", Kind::number, true}, {"Function", Kind::text}});
  if (!diff.label_key.empty()) table.columns.back() = {diff.label_key, Kind::verbatim};
  for (const FunctionChange& function : functions) {
    const Change& change = function.net_change();
    const auto margin = percent_of_before(change, change.margin);
    std::vector<std::string> cells{format_growth(change), margin ? fmt::format("±{:.1f}%", *margin) : "-",
                                   fmt::format("{:+.1f}%", percent_of_program(diff, change)),
                                   diff.before.format_short(change.before.weight)};
    if (shows_factors) cells.push_back(change.before.weight == 0 ? "-" : format_factor(change));
    cells.insert(cells.end(), {diff.after.format_short(change.after.weight),
                               function.kind == EntryKind::label ? label_caption(function.name) : function.name});
    const Ink ink = change.delta > 0 ? Ink::bad : Ink::good;
    table.rows.push_back({std::move(cells), remark_on(function), change.is_real ? ink : Ink::plain});
  }
  return table;
}

void explain_factors(const ProfileDiff& diff, TextPage& page) {
  page.line("");
  page.paragraph(
      diff.model == RunModel::normalized
          ? "Change is from Old × Factor to New."
          : fmt::format("Change is from Old × Factor to New. Factor is what the {} has in common with the rest of the "
                        "program, or with the machine's speed; --steady leaves it at 1.",
                        row_noun(diff)),
      0, Ink::faint);
}

std::string describe_program_change(const ProfileDiff& diff) {
  const ProgramChange& program = diff.program;
  std::string text;
  if (std::abs(program.scale - 1) >= 0.005) {
    text = fmt::format("The CPU's clock speed explains {:+.1f}%. ", 100 * (program.scale - 1));
  }
  const bool has_more_runs = diff.old_runs + diff.new_runs > 2;
  const std::string noise = fmt::format("±{:.1f}% {}", percent_of_before(program, program.margin).value_or(0),
                                        has_more_runs ? "that the runs vary by" : "of noise");
  if (!program.is_real)
    return fmt::format("{}The whole program's {} is within the {}.", text, format_growth(program), noise);
  text += fmt::format("The whole program changed by {}, which is beyond the {}.", format_growth(program), noise);
  if (has_more_runs || diff.model != RunModel::noisy) return text;
  return text + " Nothing puts that down to the machine; several runs a side would measure how much it varies.";
}

void write_diff_header(const ProfileDiff& diff, const DiffReportOptions& options, TextPage& page) {
  const auto side = [](std::string_view label, const std::string& path, const ProfileMeasure& measure,
                       std::size_t runs) {
    if (measure.unit == Unit::samples && measure.name == "samples" && runs == 1)
      return fmt::format("{} {}: {}", label, path, format_count(measure.total.samples, "sample"));
    return fmt::format("{} {}: {} in {}{} of {}", label, path, measure.format(measure.total.weight),
                       runs > 1 ? fmt::format("each of {} runs, from ", runs) : "",
                       format_count(measure.total.samples, "sample"), measure.name);
  };
  const Change whole{diff.before.total, diff.after.total, 1,
                     static_cast<double>(diff.after.total.weight) - static_cast<double>(diff.before.total.weight)};
  page.paragraph(side("Old", options.old_path, diff.before, diff.old_runs));
  page.paragraph(
      fmt::format("{} ({})", side("New", options.new_path, diff.after, diff.new_runs), format_growth(whole)));
  if (const auto bare = std::ranges::find(diff.functions, EntryKind::no_label, &FunctionChange::kind);
      bare != diff.functions.end()) {
    page.paragraph(fmt::format("Without the label {}: {} of the old samples and {} of the new.", diff.label_key,
                               format_count(bare->self.before.samples), format_count(bare->self.after.samples)));
  }
  if (diff.model == RunModel::normalized) {
    page.paragraph("The old recording is scaled to the new one's total, so changes are in shares.");
    return;
  }
  page.paragraph(describe_program_change(diff));
  if (std::abs(diff.scale / diff.program.scale - 1) >= 0.02) {
    page.paragraph(fmt::format("Most {}s changed by about {:+.0f}%. That is left out below; --steady counts it.",
                               row_noun(diff), 100 * (diff.scale - 1)));
  }
}

void write_change_json(const ProfileDiff& diff, const Change& change, JsonWriter& json) {
  json.begin_object()
      .member("verdict", verdict_of(change))
      .member("old_samples", change.before.samples)
      .member("new_samples", change.after.samples)
      .member("old_weight", change.before.weight)
      .member("new_weight", change.after.weight)
      .member("scale", change.scale)
      .member("change_percent", percent_of_before(change, change.delta))
      .member("noise_percent", percent_of_before(change, change.margin))
      .member("program_percent", percent_of_program(diff, change))
      .end_object();
}

void write_side_json(const std::string& path, const ProfileMeasure& measure, std::size_t runs, JsonWriter& json) {
  json.begin_object()
      .member("path", path)
      .member("event", measure.name)
      .member("samples", measure.total.samples)
      .member("weight", measure.total.weight)
      .member("runs", runs)
      .end_object();
}

void write_function_change_json(const ProfileDiff& diff, const FunctionChange& function, JsonWriter& json) {
  const Change& change = function.change();
  json.begin_object().member("name", function.name);
  if (diff.label_key.empty()) {
    json.member("module", function.module);
  } else {
    json.member("value", value_if(function.kind == EntryKind::label, std::string_view(function.name)));
  }
  json.member("verdict", verdict_of(change))
      .member("change_percent", percent_of_before(change, change.delta))
      .member("basis", name(function.basis));
  write_change_json(diff, function.self, json.key("self"));
  write_change_json(diff, function.total, json.key("total"));
  if (diff.label_key.empty()) {
    write_change_json(diff, function.own, json.key("own"));
    json.member("mine", function.is_mine)
        .member("is_part", function.is_part)
        .member("under", text_or_null(function.under));
    json.member("holds_changes", function.holds_changes).member("counterpart", text_or_null(function.counterpart));
    if (function.replacement) write_change_json(diff, *function.replacement, json.key("replacement"));
  }
  json.end_object();
}

}  // namespace

std::string gate_verdict(const ProfileDiff& diff, const DiffReportOptions& options) {
  const double limit = options.fail_above_percent.value_or(0);
  const bool fails = fails_gate(diff, options);
  std::string text = fmt::format("The gate {}: real slowdowns add {:.1f}% to the program, and the limit is {}%.",
                                 fails ? "fails" : "passes", diff.slowdown_percent, limit);
  if (fails || percent_of_before(diff.program, diff.program.delta).value_or(0) <= limit) return text;
  return fmt::format("{} But there is too much noise to tell whether {} is real: record more or longer runs.", text,
                     format_growth(diff.program));
}

std::string format_growth(const Change& change) {
  if (change.after == Amount{} && change.before != Amount{}) return "gone";
  const auto percent = percent_of_before(change, change.delta);
  if (percent) return fmt::format("{:+.1f}%", *percent);
  return change.after.weight == 0 ? "-" : "new";
}

std::string format_old_amount(const ProfileDiff& diff, const Change& change) {
  const std::string amount = diff.before.format(change.before.weight);
  return is_scaled(change) ? fmt::format("{} {}", amount, format_factor(change)) : amount;
}

void write_diff_text(const ProfileDiff& diff, const DiffReportOptions& options, TextPage& page) {
  write_diff_header(diff, options, page);
  const auto first_noise = std::ranges::find_if(
      diff.functions, [](auto& function) { return !function.leads() && !function.change().is_real; });
  const std::span<const FunctionChange> real(diff.functions.begin(), first_noise);
  std::vector<FunctionChange> noise;
  std::copy_if(first_noise, diff.functions.end(), std::back_inserter(noise), [&](const FunctionChange& function) {
    return std::abs(percent_of_program(diff, function.change())) > (options.limit ? 0 : kLeastNoisePercent);
  });

  const std::size_t limit = options.limit == 0U ? SIZE_MAX : options.limit.value_or(kRealRows);
  const auto leading = static_cast<std::size_t>(std::ranges::count_if(real, &FunctionChange::leads));
  const std::size_t real_rows = std::min({real.size(), limit, options.limit ? SIZE_MAX : leading + kPartRows});
  const std::string none =
      diff.program.is_real ? fmt::format("No single {} stands out", row_noun(diff)) : "No change beyond noise";
  page.heading(leading == 0 ? none : "Changes beyond noise");
  if (leading != 0) page.table(change_table(diff, real.first(std::min(leading, real_rows))));
  if (leading < real_rows) {
    page.heading(leading == 0 ? "Time that only moved between functions"
                              : "Parts of those changes, and time that only moved");
    page.table(change_table(diff, real.first(real_rows).subspan(leading)));
  }
  if (real_rows < real.size())
    page.line(fmt::format("and {} more, which --limit 0 lists", real.size() - real_rows), Ink::faint);

  const std::size_t noise_rows = std::min(noise.size(), options.limit ? limit - real_rows : kNoiseRows);
  noise.resize(noise_rows);
  if (!noise.empty()) {
    page.heading("Within noise; more samples would narrow it");
    page.table(change_table(diff, noise));
  }
  if (has_factors(real.first(real_rows)) || has_factors(noise)) explain_factors(diff, page);
  if (!options.fail_above_percent) return;
  page.line("");
  page.paragraph(gate_verdict(diff, options), 0, fails_gate(diff, options) ? Ink::bad : Ink::good);
}

void write_diff_json(const ProfileDiff& diff, const DiffReportOptions& options, Sink& out) {
  std::span<const FunctionChange> listed = diff.functions;
  if (options.limit.value_or(0) != 0) listed = listed.first(std::min<std::size_t>(listed.size(), *options.limit));
  JsonWriter json(out);
  json.begin_object();
  write_side_json(options.old_path, diff.before, diff.old_runs, json.key("old"));
  write_side_json(options.new_path, diff.after, diff.new_runs, json.key("new"));
  json.member("unit", diff.after.unit_name)
      .member("scale", diff.scale)
      .member("slowdown_percent", diff.slowdown_percent)
      .member("failed", fails_gate(diff, options))
      .member("clock_factor", diff.program.clock_factor);
  write_change_json(diff, diff.program, json.key("program"));
  json.member("by", diff.label_key.empty() ? "function" : "label:" + diff.label_key);
  json.key(diff.label_key.empty() ? "functions" : "values").begin_array();
  for (const FunctionChange& function : listed) write_function_change_json(diff, function, json);
  json.end_array().end_object().end_line();
}

}  // namespace regprof
