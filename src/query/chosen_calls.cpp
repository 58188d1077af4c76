#include "query/chosen_calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "query/call_events.h"

namespace regprof {
namespace {

/// Moves a final " in FUNCTION" to `function`.
std::string_view without_call_name(std::string_view text, std::string& function) {
  constexpr std::string_view kWord = " in ";
  const std::size_t word = text.rfind(kWord);
  if (word == std::string_view::npos || text.find('"', word) != std::string_view::npos) return text;
  const std::string_view named = trim(text.substr(word + kWord.size()));
  if (named.empty() || (!function.empty() && function != named))
    throw UsageError("--during and --slowest are about one function's calls", "Write ' in FUNCTION' once.");
  function = named;
  return text.substr(0, word);
}

std::size_t number_among(std::vector<std::string>& names, const std::string& name) {
  const auto place = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (place == names.size()) names.push_back(name);
  return place;
}

}  // namespace

void CallQuery::add_condition(std::string_view text) {
  conditions.push_back(Expression::parse(without_call_name(text, function)));
}

void CallQuery::set_slowest(std::string_view text) {
  std::string_view digits = trim(without_call_name(text, function));
  Slowest wanted{.is_percent = digits.ends_with('%')};
  if (wanted.is_percent) digits.remove_suffix(1);
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), wanted.number, std::chars_format::fixed);
  const bool fits = wanted.is_percent ? wanted.number <= 100 : wanted.number == std::floor(wanted.number);
  if (error != std::errc{} || end != digits.end() || !std::isfinite(wanted.number) || wanted.number <= 0 || !fits) {
    throw UsageError(fmt::format("'{}' is neither a share nor a number of calls", printable(text)),
                     "Write it like 1%, 10 or '0.1% in handle'.");
  }
  slowest = wanted;
}

ChosenCalls::ChosenCalls(CallQuery query)
    : query_(std::move(query)), conditions_(query_.conditions.begin(), query_.conditions.end()) {}

void ChosenCalls::begin_recording(const RecordingInfo& info) {
  info_ = &info;
  host_.reset();
  if (query_.observer != nullptr) query_.observer->on_recording(info);
}

std::size_t ChosenCalls::host_number() {
  if (!host_) host_ = number_among(hosts_, info_->hostname);
  return *host_;
}

void ChosenCalls::add(const Sample& sample) {
  if (!sample.call) return;
  if (!query_.function.empty() && !is_call_event_named(*sample.event, query_.function, info_)) {
    number_among(other_functions_, sample.event->name);
    return;
  }
  if (query_.observer != nullptr) query_.observer->on_call(sample);
  const auto function = static_cast<std::uint16_t>(number_among(functions_, sample.event->name));
  const Flow flow{host_number(), sample.raw->pid, sample.goroutine != 0 ? sample.goroutine : sample.raw->tid};
  const TimedCall& call = *sample.call;
  // When such a call ended is not known, so its span could hold anything.
  const bool has_span = call.end != CallEnd::not_seen;
  const bool holds = std::ranges::all_of(conditions_, [&](Evaluator& condition) { return condition.holds(sample); });
  calls_.push_back({call.start_ns, has_span ? call.end_ns : call.start_ns,
                    flows_.try_emplace(flow, static_cast<std::uint32_t>(flows_.size())).first->second, function,
                    call.end == CallEnd::returned, holds});
}

void ChosenCalls::choose(Diagnostics& diagnostics) {
  if (calls_.empty() && !other_functions_.empty()) {
    const std::vector<std::string_view> names(other_functions_.begin(), other_functions_.end());
    throw UsageError(fmt::format("the recording has no timed calls of '{}'", printable(query_.function)),
                     fmt::format("It has those of: {}.", printable(join(names, ", "))));
  }
  if (calls_.empty()) {
    throw Error("there are no timed calls to look inside",
                "Record with `regprof record --call FUNCTION --returns --off-cpu`.");
  }
  for (const Evaluator& condition : conditions_) condition.finish(diagnostics);
  if (query_.slowest) {
    const auto unknown = static_cast<std::uint64_t>(
        std::ranges::count_if(calls_, [](const Call& call) { return call.is_chosen && !call.has_returned; }));
    if (unknown != 0)
      diagnostics.warn(fmt::format("--slowest leaves out {} with no known duration", format_count(unknown, "call")));
    for (std::size_t function = 0; function < functions_.size(); ++function)
      keep_slowest(static_cast<std::uint16_t>(function));
  }
  std::ranges::sort(calls_, {}, &Call::start_ns);
  const CallSideSummary chosen = gather_spans(CallSide::chosen);
  if (chosen.calls == 0) diagnostics.warn(fmt::format("none of the {} is chosen", format_count(calls_.size(), "call")));
  if (query_.observer != nullptr) query_.observer->on_choice(chosen, gather_spans(CallSide::other));
  calls_ = std::vector<Call>();
}

void ChosenCalls::keep_slowest(std::uint16_t function) {
  std::vector<Call*> ranked;
  for (Call& call : calls_) {
    if (call.function == function && std::exchange(call.is_chosen, false) && call.has_returned) ranked.push_back(&call);
  }
  const auto [number, is_percent] = query_.slowest.value();
  const auto all = static_cast<double>(ranked.size());
  // 7% of 100 must not round up to 8.
  const double wanted = std::min(is_percent ? std::ceil(all * number / 100 * (1 - 1e-12)) : number, all);
  const auto end = ranked.begin() + static_cast<std::ptrdiff_t>(wanted);
  std::ranges::nth_element(ranked, end, std::greater(),
                           [](const Call* call) { return std::pair(call->end_ns - call->start_ns, call->start_ns); });
  for (Call* call : std::span(ranked.begin(), end)) call->is_chosen = true;
}

CallSideSummary ChosenCalls::gather_spans(CallSide side) {
  std::vector<Spans>& by_flow = spans_.at(static_cast<std::size_t>(side));
  by_flow.resize(flows_.size());
  CallSideSummary summary;
  std::optional<std::uint64_t> shortest_ns;
  for (const Call& call : calls_) {
    if (side == CallSide::chosen ? !call.is_chosen : call.is_chosen || !call.has_returned) continue;
    // Its time is part of the chosen call's around it.
    const auto is_in_chosen = [&] {
      const Spans& chosen = spans_.front()[call.flow];
      const auto next = std::ranges::upper_bound(chosen, call.start_ns, {}, &Range<std::uint64_t>::start);
      return next != chosen.begin() && call.start_ns <= std::prev(next)->end;
    };
    if (side == CallSide::other && is_in_chosen()) continue;
    ++summary.calls;
    if (call.has_returned) {
      shortest_ns = std::min(shortest_ns.value_or(UINT64_MAX), call.end_ns - call.start_ns);
      summary.longest_ns = std::max(summary.longest_ns, call.end_ns - call.start_ns);
    }
    Spans& spans = by_flow[call.flow];
    if (spans.empty() || spans.back().end < call.start_ns) {
      spans.push_back({call.start_ns, call.start_ns});
      ++summary.outermost;
    }
    summary.total_ns += excess_of(call.end_ns, spans.back().end);
    spans.back().end = std::max(spans.back().end, call.end_ns);
  }
  summary.shortest_ns = shortest_ns.value_or(0);
  return summary;
}

bool ChosenCalls::is_inside(CallSide side, const Flow& flow, std::uint64_t time_ns) const {
  const std::vector<Spans>& by_flow = spans_.at(static_cast<std::size_t>(side));
  const auto number = flows_.find(flow);
  if (number == flows_.end() || by_flow.empty()) return false;
  const Spans& spans = by_flow[number->second];
  const auto next = std::ranges::upper_bound(spans, time_ns, {}, &Range<std::uint64_t>::start);
  // A call that never returned ends at the first sample that is outside it.
  return next != spans.begin() && (time_ns < std::prev(next)->end || time_ns == std::prev(next)->start);
}

std::optional<CallSide> ChosenCalls::side_of(const Sample& sample) {
  if (!sample.origin.time_ns) return std::nullopt;
  // A wait lies wholly inside a call or outside it, since its thread must run to enter or to return.
  const std::uint64_t time_ns = sample.call ? sample.call->start_ns : *sample.origin.time_ns;
  const Flow thread{host_number(), sample.raw->pid, sample.raw->tid};
  const Flow goroutine{host_number(), sample.raw->pid, sample.goroutine};
  for (const CallSide side : {CallSide::chosen, CallSide::other}) {
    if (is_inside(side, thread, time_ns) || (sample.goroutine != 0 && is_inside(side, goroutine, time_ns))) return side;
  }
  return std::nullopt;
}

}  // namespace regprof
