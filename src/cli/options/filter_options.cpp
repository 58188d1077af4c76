#include "cli/options/filter_options.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text/dates.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "cli/options/label_options.h"

namespace regprof {
namespace {

/// "0,2-3"
void append_intervals(std::vector<Interval>& list, const std::string& text) {
  const auto refuse = [&] {
    return UsageError(fmt::format("'{}' is not a list of numbers", text), "Write numbers and ranges, such as 0,2-3.");
  };
  const std::vector<std::string_view> pieces = split(text, ',');
  if (pieces.empty()) throw refuse();
  for (const std::string_view piece : pieces) {
    const std::size_t dash = piece.find('-');
    const auto first = parse_unsigned(trim(piece.substr(0, dash)));
    const auto last = dash == std::string_view::npos ? first : parse_unsigned(trim(piece.substr(dash + 1)));
    if (!first || !last || *first > *last) throw refuse();
    list.push_back({*first, *last});
  }
}

/// Seconds with up to nine decimals. A double would round the nanoseconds of a clock that has run for months.
std::optional<std::uint64_t> parse_timestamp(std::string_view text) {
  const std::size_t dot = std::min(text.find('.'), text.size());
  std::string decimals(text.substr(std::min(dot + 1, text.size())));
  if (decimals.size() > 9 || text == ".") return std::nullopt;
  decimals.resize(9, '0');
  const std::string digits = std::string(text.substr(0, dot)) + decimals;
  return digits.find_first_not_of("0123456789") == std::string::npos ? parse_unsigned(digits) : std::nullopt;
}

/// perf's form: "START,STOP" with either end left out, and several such ranges with spaces between them.
void append_time_ranges(std::vector<Interval>& list, const std::string& text) {
  std::string_view rest = text;
  do {
    const std::string_view range = take_word(rest);
    const std::size_t comma = range.find(',');
    const std::string_view stop = comma == std::string_view::npos ? "" : range.substr(comma + 1);
    const auto first = parse_timestamp(range.substr(0, comma));
    const auto last = stop.empty() ? UINT64_MAX : parse_timestamp(stop);
    if (range.empty() || !first || !last || *first > *last) {
      throw UsageError(fmt::format("'{}' is not a range of timestamps", text),
                       "Write START,STOP in seconds as `regprof script` prints them, or count from the first sample "
                       "with --from and --to.");
    }
    list.push_back({*first, *last});
  } while (!rest.empty());
}

Option interval_option(std::string names, std::string help, std::vector<Interval>& list) {
  return {std::move(names), "LIST", std::move(help), [&list](const std::string& text) { append_intervals(list, text); },
          Arity::many};
}

Option name_list_option(std::string names, std::string help, std::vector<std::string>& list) {
  const auto append = [&list](const std::string& text) {
    // The whole text too, as a name can hold a comma.
    if (text.find(',') != std::string::npos || trim(text).empty()) list.push_back(text);
    for (const std::string_view name : split(text, ',')) list.emplace_back(name);
  };
  return {std::move(names), "NAME", std::move(help), append, Arity::many};
}

/// It reads its value as the option that keeps the same samples does.
Option exclusion_option(const std::string& name, std::string help, Exclusion::Kind kind, FilterSpec& spec) {
  const auto add = [name, kind, &spec](const std::string& text) {
    Exclusion exclusion{.kind = kind, .typed = fmt::format("{} '{}'", name, text)};
    if (kind == Exclusion::Kind::label) {
      LabelPatterns labels;
      label_filter_option(labels).apply(text);
      std::tie(exclusion.label_key, exclusion.patterns) = *labels.begin();
    } else if (kind == Exclusion::Kind::function) {
      exclusion.patterns = {std::string(trim(text))};
    } else {
      name_list_option(name, "", exclusion.patterns).apply(text);
    }
    spec.exclusions.push_back(std::move(exclusion));
  };
  return {name, kind == Exclusion::Kind::label ? "KEY=VALUE" : "NAME", std::move(help), add, Arity::many};
}

Option elapsed_option(std::string names, std::string help, FilterSpec& spec, std::uint64_t Interval::* end) {
  const auto set = [&spec, end](const std::string& text) {
    if (!spec.elapsed) spec.elapsed.emplace();
    (*spec.elapsed).*end = static_cast<std::uint64_t>(parse_duration(text).count());
    if (spec.elapsed->first > spec.elapsed->last) throw UsageError("--from is later than --to", "Swap the two times.");
  };
  return {std::move(names), "TIME", std::move(help), set};
}

/// --since includes its moment and --until does not, so that ranges which meet share no sample.
Option date_option(std::string names, std::string help, FilterSpec& spec, std::uint64_t Interval::* end) {
  const auto set = [&spec, end, now_ns = date_now_ns()](const std::string& text) {
    const std::uint64_t date_ns = parse_date(text, now_ns);
    Interval& dates = spec.dates ? *spec.dates : spec.dates.emplace();
    dates.*end = end == &Interval::last && date_ns != 0 ? date_ns - 1 : date_ns;
    if (dates.first <= dates.last) return;
    throw UsageError(fmt::format("--since is {}, which is not before --until, {}", format_date(dates.first),
                                 format_date(dates.last + 1)),
                     "Give --since the earlier time. A span counts back from now, and a day alone means its start.");
  };
  return {std::move(names), "TIME", std::move(help), set};
}

/// --on-cpu or --off-cpu. Alone, it leaves the other kind of time out. The two flags together keep both kinds.
Option kind_option(std::string names, std::string help, bool& kind, bool& other_kind) {
  const auto choose = [&kind, &other_kind](const std::string&) {
    other_kind = !kind;
    kind = true;
  };
  return {std::move(names), "", std::move(help), choose, Arity::flag};
}

Option no_idle_option(FilterSpec& spec) {
  const auto drop = [&spec](const std::string&) {
    spec.dropped_waits.insert({WaitReason::condition, WaitReason::sleep, WaitReason::poll});
  };
  return {"--no-idle", "", "Leave out the waits of idle threads: those for a condition, a sleep or a poll", drop,
          Arity::flag};
}

}  // namespace

double parse_percent(std::string_view text) {
  std::string_view number = trim(text);
  if (number.ends_with('%')) number = trim(number.substr(0, number.size() - 1));
  double percent = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), percent, std::chars_format::fixed);
  if (error == std::errc{} && end == number.end() && std::isfinite(percent) && percent >= 0) return percent;
  throw UsageError(fmt::format("'{}' is not a percentage", text), "Write a number such as 5 or 0.5%.");
}

std::vector<Option> filter_options(FilterSpec& spec) {
  const auto add_condition = [&spec](const std::string& text) { spec.where.push_back(Expression::parse(text)); };
  return {
      interval_option("--pid", "Only these processes", spec.pids),
      interval_option("--tid", "Only these threads", spec.tids),
      name_list_option("--comm,--comms", "Only threads with these names; * and ? are wildcards", spec.comms),
      interval_option("-C,--cpu", "Only samples on these CPUs, such as 0,2-3", spec.cpus),
      elapsed_option("--from", "Only samples from this long after the first, such as 1.5s", spec, &Interval::first),
      elapsed_option("--to", "Only samples until this long after the first", spec, &Interval::last),
      date_option("--since", "Only samples from this date on, such as '2026-12-29 03:00', or of the last 1h", spec,
                  &Interval::first),
      date_option("--until", "Only samples before this date, or before this long ago", spec, &Interval::last),
      {"--time", "START,STOP", "Only samples between these timestamps, in seconds as `script` prints them",
       [&spec](const std::string& text) { append_time_ranges(spec.times, text); }, Arity::many},
      name_list_option("-e,--event", "Only these events", spec.events),
      list_option("--function", "NAME", "Only stacks that hold this function; * and ? are wildcards", spec.functions),
      name_list_option("--module,--dsos", "Only samples that hit these programs or libraries", spec.modules),
      label_filter_option(spec.labels),
      exclusion_option("--exclude-function", "Leave out the stacks that hold this function", Exclusion::Kind::function,
                       spec),
      exclusion_option("--exclude-module", "Leave out the samples that hit these programs or libraries",
                       Exclusion::Kind::module, spec),
      exclusion_option("--exclude-comm", "Leave out the threads with these names", Exclusion::Kind::comm, spec),
      exclusion_option("--exclude-label", "Leave out the samples with this label", Exclusion::Kind::label, spec),
      {"--where", "EXPR", "Only samples for which this holds, such as 'arg1 > 4096'", add_condition, Arity::many},
      {"--during", "EXPR",
       "Only samples inside the timed calls for which this holds, such as 'duration > 5ms'; add ' in FUNCTION' for one "
       "function's",
       [&spec](const std::string& text) { spec.during.add_condition(text); }, Arity::many},
      {"--slowest", "SHARE", "Only samples inside the slowest timed calls: a share such as 1%, or a number",
       [&spec](const std::string& text) { spec.during.set_slowest(text); }},
      kind_option("--on-cpu", "Only CPU time, of a recording made with --off-cpu", spec.keep_running,
                  spec.keep_waiting),
      kind_option("--off-cpu", "Only waiting time, of a recording made with --off-cpu", spec.keep_waiting,
                  spec.keep_running),
      no_idle_option(spec),
  };
}

}  // namespace regprof
