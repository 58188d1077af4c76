#include "report/call_report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text/quantity.h"
#include "base/text/text.h"
#include "query/names.h"

namespace regprof {
namespace {

using NamedStep = std::pair<std::string_view, const ComparedStep*>;

std::uint64_t rounded_ns(double time_ns) { return static_cast<std::uint64_t>(std::clamp(time_ns + 0.5, 0.0, 0x1p63)); }

std::string mean_time_text(std::uint64_t time_ns, const CallSideSummary& side) {
  return time_ns == 0 ? "-" : format_duration(rounded_ns(mean_ns(time_ns, side)));
}

/// Those with at least `least_ns` of extra time, the most first.
std::vector<NamedStep> ranked_callees(const CallComparison& comparison, const ComparedStep& step, double least_ns) {
  std::vector<NamedStep> callees;
  for (const auto& [name, callee] : step.callees) {
    if (callee->chosen.total_ns() != 0 && comparison.extra_ns(*callee) >= least_ns)
      callees.emplace_back(name, callee.get());
  }
  std::ranges::stable_sort(callees, std::greater(), [&](NamedStep each) { return comparison.extra_ns(*each.second); });
  return callees;
}

void write_call_sides(const CallComparison& comparison, TextPage& page) {
  TextTable table{
      {{"Calls"}, {"Shortest"}, {"Longest"}, {"Mean"}, {"On CPU"}, {"Waiting"}, {"", TextTable::Kind::text}}};
  const auto add = [&](const CallSideSummary& side, SpentTime time, std::string name) {
    if (side.calls == 0) return;
    const auto known = [](std::uint64_t time_ns) { return time_ns != 0 ? format_duration(time_ns) : "-"; };
    table.rows.push_back({{format_count(side.calls), known(side.shortest_ns), known(side.longest_ns),
                           mean_time_text(side.total_ns, side), mean_time_text(time.cpu_ns, side),
                           mean_time_text(time.waiting_ns, side), std::move(name)}});
  };
  add(comparison.chosen(), comparison.root().chosen, "chosen");
  add(comparison.others(), comparison.root().others, "others");
  page.table(table);
}

class ExtraTimeTable {
 public:
  ExtraTimeTable(const CallComparison& comparison, double least_percent)
      : comparison_(comparison),
        whole_ns_(comparison.extra_ns(comparison.root())),
        least_ns_(whole_ns_ * least_percent / 100) {
    add_callees(comparison.root(), 0);
  }

  [[nodiscard]] const TextTable& table() const { return table_; }

 private:
  /// A step and those below it that have nearly all its extra time share a row. Gives its text, and the last of them.
  [[nodiscard]] std::pair<std::string, const ComparedStep*> chain_from(NamedStep step) const {
    constexpr std::size_t kMostNames = 4;
    const auto is_wait = [](NamedStep each) { return each.first.starts_with("[waiting"); };
    if (is_wait(step)) return {std::string(step.first), step.second};
    const double nearly_all_ns = 0.98 * comparison_.extra_ns(*step.second);
    std::vector<std::string> names{abridged_name(step.first, kShortestAbridgement)};
    while (true) {
      const std::vector<NamedStep> callees = ranked_callees(comparison_, *step.second, least_ns_);
      if (callees.size() != 1 || is_wait(callees[0]) || comparison_.extra_ns(*callees[0].second) < nearly_all_ns) break;
      step = callees[0];
      names.push_back(abridged_name(step.first, kShortestAbridgement));
    }
    if (names.size() > kMostNames) *names.erase(names.begin() + 2, names.end() - 2) = "…";
    return {fmt::format("{}", fmt::join(names, " → ")), step.second};
  }

  void add_callees(const ComparedStep& caller, std::size_t depth) {
    constexpr std::size_t kDeepestIndent = 20;
    for (const auto& [name, step] : ranked_callees(comparison_, caller, least_ns_)) {
      const double extra_ns = comparison_.extra_ns(*step);
      const auto [chain, last] = chain_from({name, step});
      const CallSideSummary& chosen = comparison_.chosen();
      table_.rows.push_back(
          {{fmt::format("{:.1f}%", 100 * extra_ns / whole_ns_), format_duration(rounded_ns(extra_ns)),
            mean_time_text(step->chosen.cpu_ns, chosen), mean_time_text(step->chosen.waiting_ns, chosen),
            mean_time_text(step->others.total_ns(), comparison_.others()),
            std::string(2 * std::min(depth, kDeepestIndent), ' ') + chain}});
      add_callees(*last, depth + 1);
    }
  }

  const CallComparison& comparison_;
  double whole_ns_;
  double least_ns_;
  TextTable table_{
      {{"Share"}, {"Extra"}, {"On CPU"}, {"Waiting"}, {"Others"}, {"Function", TextTable::Kind::verbatim}}};
};

void write_spent_json(std::string_view key, SpentTime time, const CallSideSummary& side, JsonWriter& json) {
  json.key(key)
      .begin_object()
      .member("cpu_ns", rounded_ns(mean_ns(time.cpu_ns, side)))
      .member("waiting_ns", rounded_ns(mean_ns(time.waiting_ns, side)));
}

void write_steps_json(const CallComparison& comparison, const ComparedStep& caller, JsonWriter& json) {
  json.key("callees").begin_array();
  for (const auto& [name, step] : ranked_callees(comparison, caller, std::numeric_limits<double>::lowest())) {
    json.begin_object().member("name", name).member("extra_ns", std::llround(comparison.extra_ns(*step)));
    write_spent_json("chosen", step->chosen, comparison.chosen(), json);
    write_spent_json("others", step->others, comparison.others(), json.end_object());
    write_steps_json(comparison, *step, json.end_object());
    json.end_object();
  }
  json.end_array();
}

}  // namespace

void write_call_comparison(const CallComparison& comparison, double least_percent, TextPage& page) {
  if (comparison.chosen().calls == 0) return;
  const std::vector<std::string_view> names(comparison.functions().begin(), comparison.functions().end());
  const bool has_others = comparison.others().calls != 0;
  page.heading(fmt::format("{} of {}{}", format_count(comparison.chosen().calls, "chosen call"), join(names, " and "),
                           has_others ? ", against the others" : ""));
  write_call_sides(comparison, page);
  if (!comparison.knows_waits() || !comparison.knows_cpu_time()) {
    page.paragraph(fmt::format("The recording has no {}. Record with --off-cpu{} to see both kinds.",
                               comparison.knows_cpu_time() ? "waiting time"
                               : comparison.knows_waits()  ? "CPU time"
                                                           : "CPU time and no waiting time",
                               comparison.knows_waits() ? " and without -e" : ""),
                   0, Ink::faint);
  }
  if (comparison.extra_ns(comparison.root()) <= 0) return;
  page.heading(has_others ? "Where a chosen call spends its extra time" : "Where a chosen call spends its time");
  page.table(ExtraTimeTable(comparison, least_percent).table());
}

void write_call_comparison_json(const CallComparison& comparison, JsonWriter& json) {
  json.key("calls").begin_object().key("events").array(comparison.functions());
  const auto write_side = [&](std::string_view key, const CallSideSummary& side, SpentTime time) {
    write_spent_json(key, time, side, json);
    json.member("calls", side.calls)
        .member("shortest_ns", side.shortest_ns)
        .member("longest_ns", side.longest_ns)
        .member("mean_ns", rounded_ns(mean_ns(side.total_ns, side)))
        .end_object();
  };
  write_side("chosen", comparison.chosen(), comparison.root().chosen);
  write_side("others", comparison.others(), comparison.root().others);
  write_steps_json(comparison, comparison.root(), json);
  json.end_object();
}

}  // namespace regprof
