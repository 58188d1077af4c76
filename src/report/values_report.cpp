#include "report/values_report.h"

#include <algorithm>

#include "base/text/json_writer.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "query/names.h"

namespace regprof {
namespace {

constexpr std::size_t kCallersPerValue = 3;
constexpr std::uint64_t kHistogramColumns = 40;

std::string grouped_digits(WideInteger value) {
  std::string digits = decimal_text(value);
  for (std::size_t end = digits.size(); end > (value < 0 ? 4U : 3U);) digits.insert(end -= 3, ",");
  return digits;
}

bool shows_times(const ValuesReport& report) {
  return !report.profile.has_texts() && (report.style == ValueStyle::time ||
                                         (report.style == ValueStyle::automatic && report.profile.has_durations()));
}

ValueSummary summary_for(const ValuesReport& report, std::size_t most_values) {
  return report.profile.counts().summarize(most_values,
                                           shows_times(report) ? BucketScale::one_two_five : BucketScale::powers_of_two,
                                           report.profile.weight());
}

class ValueSpeller {
 public:
  ValueSpeller(const ValuesReport& report, const ValueSummary& summary)
      : report_(report),
        is_signed_(report.profile.counts().is_signed()),
        is_time_(shows_times(report)),
        // Values that large are addresses or bit patterns more often than they are amounts.
        is_hex_(report.style == ValueStyle::hex || report.style == ValueStyle::symbol ||
                (report.style == ValueStyle::automatic && !is_signed_ && summary.median > INT32_MAX)) {}

  [[nodiscard]] bool is_time() const { return is_time_; }
  [[nodiscard]] bool weighs_by_time() const { return report_.profile.weight() == ValueWeight::time; }
  [[nodiscard]] std::string weight_title() const { return weighs_by_time() ? "Time" : "Samples"; }
  [[nodiscard]] std::string weight(std::uint64_t amount) const {
    return weighs_by_time() ? format_duration(amount) : format_count(amount);
  }

  [[nodiscard]] std::string number(WideInteger value) const {
    if (is_time_ && value < 0) return "-" + number(-value);
    if (is_time_) return format_duration(static_cast<std::uint64_t>(std::min<WideInteger>(value, UINT64_MAX)));
    return is_hex_ ? fmt::format("{:#x}", value) : grouped_digits(value);
  }

  [[nodiscard]] std::string value(std::uint64_t bits) const {
    if (report_.profile.has_texts()) return report_.profile.text_numbered(bits);
    const auto symbol = report_.symbols.find(bits);
    if (symbol != report_.symbols.end() && !symbol->second.empty()) return symbol->second;
    return number(is_signed_ ? WideInteger{static_cast<std::int64_t>(bits)} : WideInteger{bits});
  }

 private:
  const ValuesReport& report_;
  bool is_signed_;
  bool is_time_;
  bool is_hex_;
};

/// Of a value or of a bucket.
template <class Counted>
std::string main_callers_of(const Counted& value) {
  std::string text;
  const std::size_t shown = std::min(value.callers.size(), kCallersPerValue);
  for (const CallerCount& caller : std::span(value.callers).first(shown)) {
    if (!text.empty()) text += ", ";
    text += bare_name(caller.name);
    if (value.callers.size() > 1) text += " " + format_share(caller.weight, value.weight);
  }
  return shown == value.callers.size() ? text : fmt::format("{}, {} more", text, value.callers.size() - shown);
}

void write_commonest_values(const ValueSummary& summary, const ValueSpeller& spell, bool has_texts, TextPage& page) {
  const TextTable::Kind value_kind = has_texts ? TextTable::Kind::verbatim : TextTable::Kind::number;
  TextTable table{{{"Share"}, {spell.weight_title()}, {"Value", value_kind}, {"Callers", TextTable::Kind::text}}};
  std::uint64_t others = summary.weight;
  for (const ValueCount& value : summary.values) {
    table.rows.push_back({{format_share(value.weight, summary.weight), spell.weight(value.weight),
                           spell.value(value.value), main_callers_of(value)}});
    others -= value.weight;
  }
  if (others != 0) {
    table.rows.push_back({.cells = {format_share(others, summary.weight), spell.weight(others), "",
                                    format_count(summary.distinct - summary.values.size(), "other value")},
                          .ink = Ink::faint});
  }
  // A text can be far longer than a line, and only the last column is cut.
  if (has_texts) std::swap(table.columns[2], table.columns[3]);
  for (TextTable::Row& row : has_texts ? std::span(table.rows) : std::span<TextTable::Row>())
    std::swap(row.cells[2], row.cells[3]);
  page.heading("Most common values");
  page.table(table);
}

void write_value_callers(const ValueSummary& summary, std::size_t limit, const ValueSpeller& spell, TextPage& page) {
  TextTable table{{{"Share"}, {spell.weight_title()}, {"Mean"}, {"Sum"}, {"Caller", TextTable::Kind::text}}};
  for (const CallerCount& caller : std::span(summary.callers).first(std::min(limit, summary.callers.size()))) {
    table.rows.push_back({{format_share(caller.weight, summary.weight), spell.weight(caller.weight),
                           spell.number(caller.sum / caller.count), spell.number(caller.sum), caller.name}});
  }
  page.heading("By caller");
  page.table(table);
}

void write_time_callers(const ValueSummary& summary, std::size_t limit, const ValueSpeller& spell, TextPage& page) {
  std::vector<CallerCount> callers = summary.callers;
  std::ranges::stable_sort(callers, std::greater(), &CallerCount::sum);
  callers.resize(std::min(limit, callers.size()));
  TextTable table{
      {{"Sum"}, {"Samples"}, {"Mean"}, {"Median"}, {"90%"}, {"99%"}, {"Maximum"}, {"Caller", TextTable::Kind::text}}};
  for (const CallerCount& caller : callers) {
    const Quantiles& own = caller.quantiles;
    table.rows.push_back({{spell.number(caller.sum), format_count(caller.count),
                           spell.number(caller.sum / caller.count), spell.number(own.median), spell.number(own.p90),
                           spell.number(own.p99), spell.number(own.maximum), caller.name}});
  }
  page.heading("By caller");
  page.table(table);
}

void write_value_histogram(const ValueSummary& summary, const ValueSpeller& spell, TextPage& page) {
  TextTable table{{{"From"}, {"To"}, {spell.weight_title()}, {"Share"}, {"", TextTable::Kind::text}}};
  const std::uint64_t tallest =
      std::max<std::uint64_t>(std::ranges::max(summary.histogram, {}, &ValueBucket::weight).weight, 1);
  const std::uint64_t columns =
      std::min<std::uint64_t>(kHistogramColumns, page.prose_width() / (spell.is_time() ? 6 : 3));
  // A time is rounded, so its buckets are shown up to the start of the next.
  const auto upper_end = [&](const ValueBucket& bucket) {
    return spell.number(bucket.high + (spell.is_time() ? 1 : 0));
  };
  const bool shows_callers = spell.is_time() && summary.callers.size() > 1;
  if (shows_callers) table.columns.push_back({"Callers", TextTable::Kind::text});
  for (std::size_t i = 0; i < summary.histogram.size(); ++i) {
    const ValueBucket& bucket = summary.histogram[i];
    if (bucket.count != 0) {
      table.rows.push_back({{spell.number(bucket.low), upper_end(bucket), spell.weight(bucket.weight),
                             format_share(bucket.weight, summary.weight),
                             std::string((bucket.weight * columns + tallest - 1) / tallest, '#')}});
    } else if (summary.histogram[i - 1].count != 0) {
      table.rows.push_back({.cells = {spell.number(bucket.low), upper_end(bucket), "0", "", ""}, .ink = Ink::faint});
    } else {
      table.rows.back().cells[1] = upper_end(bucket);
      continue;
    }
    if (shows_callers) table.rows.back().cells.push_back(main_callers_of(bucket));
  }
  page.heading("Histogram");
  page.table(table);
}

/// A member that is an array of objects, each on its own line. `write_members` fills one object.
template <class Item, class WriteMembers>
void write_one_per_line(JsonWriter& json, std::string_view key, const std::vector<Item>& items,
                        WriteMembers write_members) {
  json.break_line(1).key(key).begin_array();
  for (const Item& item : items) {
    json.break_line(2).begin_object();
    write_members(item);
    json.end_object();
  }
  json.end_array();
}

}  // namespace

void write_values_text(const ValuesReport& report, std::size_t limit, TextPage& page) {
  const ValueProfile& profile = report.profile;
  const ValueSummary summary = summary_for(report, limit);
  const std::string& expression = profile.evaluator().expression().text();
  if (summary.samples == 0) return page.line(fmt::format("{}: no samples", expression));

  const std::vector<std::string_view> events(profile.events().begin(), profile.events().end());
  std::string title =
      fmt::format("{} in {} of {}", expression, format_count(summary.samples, "sample"), join(events, ", "));
  if (profile.calls() > summary.samples)
    title += fmt::format(", which stand for {}", format_count(profile.calls(), "call"));
  const ValueSpeller spell(report, summary);
  if (spell.weighs_by_time()) title += ", which stand for " + format_duration(summary.weight);
  if (!spell.is_time()) title += ": " + format_count(summary.distinct, "distinct value");
  page.paragraph(title, 0, Ink::strong);
  if (spell.is_time()) {
    page.paragraph(fmt::format("minimum {}, median {}, 90% {}, 99% {}, 99.9% {}, maximum {}, sum {}",
                               spell.number(summary.minimum), spell.number(summary.median), spell.number(summary.p90),
                               spell.number(summary.p99), spell.number(summary.p999), spell.number(summary.maximum),
                               spell.number(summary.sum)));
    write_time_callers(summary, limit, spell, page);
    return write_value_histogram(summary, spell, page);
  }
  if (profile.has_texts()) return write_commonest_values(summary, spell, true, page);
  page.paragraph(fmt::format("minimum {}, median {}, 99th percentile {}, maximum {}, sum {}",
                             spell.number(summary.minimum), spell.number(summary.median), spell.number(summary.p99),
                             spell.number(summary.maximum), spell.number(summary.sum)));
  write_commonest_values(summary, spell, false, page);
  write_value_callers(summary, limit, spell, page);
  write_value_histogram(summary, spell, page);
}

void write_values_json(const ValuesReport& report, Sink& out) {
  const ValueProfile& profile = report.profile;
  const ValueSummary summary = summary_for(report, SIZE_MAX);
  const ValueSpeller spell(report, summary);
  JsonWriter json(out, JsonWriter::Spacing::spaced);
  json.begin_object().member("samples", summary.samples).member("expression", profile.evaluator().expression().text());
  json.key("events").array(profile.events());
  json.member("calls", profile.calls())
      .member("unknown", profile.evaluator().unknown_samples())
      .member("lost", report.lost)
      .member("distinct", summary.distinct)
      .member("weight", summary.weight)
      .member("weight_unit", spell.weighs_by_time() ? "nanoseconds" : "samples");
  const auto write_wide = [&](std::string_view key, WideInteger value, bool is_known = true) {
    json.member(key, value_if(is_known && !profile.has_texts(), EncodedJson{decimal_text(value)}));
  };
  const auto write_quantiles = [&](const Quantiles& all) {
    for (const auto& [key, value] : {std::pair("min", all.minimum),
                                     {"median", all.median},
                                     {"p90", all.p90},
                                     {"p99", all.p99},
                                     {"p999", all.p999},
                                     {"max", all.maximum}}) {
      write_wide(key, value, summary.samples != 0);
    }
  };
  json.member("unit", text_or_null(spell.is_time() ? "nanoseconds" : "")).break_line(1);
  write_quantiles(summary);
  write_wide("sum", summary.sum);
  write_one_per_line(json, "values", summary.values, [&](const ValueCount& value) {
    if (profile.has_texts()) json.member("value", spell.value(value.value));
    if (!profile.has_texts()) json.member("value", JsonHex{value.value});
    json.member("count", value.count).member("weight", value.weight).key("callers").begin_object();
    for (const CallerCount& caller : value.callers) json.member(caller.name, caller.count);
    json.end_object().member("text", spell.value(value.value));
  });
  write_one_per_line(json, "callers", summary.callers, [&](const CallerCount& caller) {
    json.member("function", caller.name).member("count", caller.count).member("weight", caller.weight);
    write_wide("sum", caller.sum);
    write_quantiles(caller.quantiles);
  });
  write_one_per_line(json, "histogram", profile.has_texts() ? std::vector<ValueBucket>{} : summary.histogram,
                     [&](const ValueBucket& bucket) {
                       write_wide("low", bucket.low);
                       write_wide("high", bucket.high);
                       json.member("count", bucket.count).member("weight", bucket.weight);
                     });
  json.end_object().end_line();
}

}  // namespace regprof
