#include "analysis/values/value_profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/suggestion.h"
#include "base/text/text.h"
#include "elf/elf_file.h"
#include "model/module.h"
#include "model/sample.h"
#include "query/call_events.h"
#include "query/event_measure.h"
#include "query/names.h"
#include "symbols/wait_functions.h"

namespace regprof {
namespace {

const Location& leaf_location(const Sample& sample) { return *sample.locations[native_leaf(sample)]; }

/// The function that asked to wait, or the one `steps` above it.
std::string_view caller_of_wait(const Sample& wait, std::uint64_t steps) {
  const std::string_view waiter = lock_user(wait.frames, wait.locations);
  bool is_past_waiter = false;
  for (const Location* location : wait.locations) {
    for (const SourceFrame& source : location->chain) {
      const std::string_view name = source.function.empty() ? location->label : source.function;
      is_past_waiter |= name == waiter;
      if (is_past_waiter && steps-- == 0) return name;
    }
  }
  return "[unknown]";
}

}  // namespace

CodePlace CodePlace::parse(std::string_view text) {
  const std::size_t plus = text.rfind('+');
  const bool has_function = plus != std::string_view::npos;
  const auto number = has_function ? parse_unsigned(trim(text.substr(plus + 1))) : parse_hex(trim(text));
  if (!number) {
    throw UsageError(fmt::format("'{}' is not an address", text), "Write it like 0x4011a0, or like parse+0x1c.");
  }
  return {std::string(has_function ? trim(text.substr(0, plus)) : ""), *number};
}

bool CodePlace::matches(const Sample& sample) const {
  if (sample.frames.empty()) return false;
  const Frame& leaf = sample.frames[native_leaf(sample)];
  if (!function.empty()) {
    const Location& location = leaf_location(sample);
    return location.function_start == leaf.offset - number && function_matches(function, location.label);
  }
  if (leaf.address.value == number) return true;
  const ElfFile* elf = leaf.module != nullptr ? leaf.module->elf() : nullptr;
  return elf != nullptr && elf->address_of(leaf.offset) == ElfAddress{number};
}

ValueProfile::ValueProfile(Expression expression, ValueScope scope)
    : evaluator_(std::move(expression)), scope_(std::move(scope)), counts_(evaluator_.expression().is_signed()) {}

void ValueProfile::begin_recording(const RecordingInfo& info) {
  info_ = &info;
  depths_.clear();
  folder_.forget_stream();
  counted_events_.clear();
  for (const Event& event : info.events) {
    if (event.traits().is_at_entry) sampled_names_.insert(event.name);
  }
}

std::optional<std::size_t> ValueProfile::wanted_depth(const Location& leaf) {
  const auto [entry, is_new] = depths_.try_emplace(&leaf);
  for (std::size_t depth = 0; is_new && depth < leaf.chain.size(); ++depth) {
    const std::string_view name = leaf.chain[depth].function.empty() ? leaf.label : leaf.chain[depth].function;
    sampled_names_.insert(bare_name(name));
    const auto matches = [&](const std::string& pattern) { return function_matches(pattern, name); };
    if (std::ranges::any_of(scope_.functions, matches)) entry->second = depth;
  }
  return entry->second;
}

std::string_view ValueProfile::caller_at(const Sample& sample, std::size_t steps) {
  const auto step_through = [&](std::size_t index) -> std::string_view {
    const Location& location = *sample.locations[index];
    if (steps < location.chain.size())
      return location.chain[steps].function.empty() ? location.label : location.chain[steps].function;
    steps -= location.chain.size();
    return {};
  };
  if (sample.locations.empty()) return "[unknown]";
  // The values are the leaf's, so the count starts there even if it is folded.
  const std::size_t leaf = native_leaf(sample);
  std::string_view name = step_through(leaf);
  for (const std::size_t index : folder_.fold(sample)) {
    if (!name.empty()) break;
    if (index != leaf) name = step_through(index);
  }
  return name.empty() ? "[unknown]" : name;
}

std::string_view ValueProfile::caller_of(const Sample& sample) {
  if (sample.wait) return caller_of_wait(sample, scope_.skipped_callers);
  std::size_t depth = sample.locations.empty() ? 0 : leaf_location(sample).chain.size() - 1;
  if (!sample.event->traits().is_at_entry && !scope_.functions.empty())
    depth = wanted_depth(leaf_location(sample)).value();
  return caller_at(sample, depth + 1 + scope_.skipped_callers);
}

bool ValueProfile::is_in_scope(const Sample& sample) {
  const auto is_here = [&](const CodePlace& place) { return place.matches(sample); };
  if (!scope_.places.empty() && std::ranges::none_of(scope_.places, is_here)) return false;
  const auto names_this_event = [&](const std::string& name) {
    return is_call_event_named(*sample.event, name, info_);
  };
  if (std::ranges::any_of(scope_.functions, names_this_event)) return true;

  if (scope_.chosen_events.empty() && !scope_.asks_for_time) {
    const auto names_an_event = [&](const std::string& name) { return names_call_event(*info_, name); };
    if (!scope_.functions.empty() && std::ranges::all_of(scope_.functions, names_an_event)) return false;
    // If the recording has call events, an expression over arguments is about those, not about timer samples.
    const Expression& expression = evaluator_.expression();
    const bool prefers_calls =
        scope_.functions.empty() &&
        (expression.reads_arguments() || (sample.recording_times_calls && expression.reads_call_fields())) &&
        std::ranges::any_of(info_->events, [](const Event& event) { return event.traits().is_at_entry; });
    if (prefers_calls && !sample.event->traits().is_at_entry) return false;
  }
  if (scope_.functions.empty()) return true;
  const auto is_wanted = [&](const Location* location) { return wanted_depth(*location).has_value(); };
  if (sample.wait) return std::ranges::any_of(sample.locations, is_wanted);
  return !sample.locations.empty() && is_wanted(&leaf_location(sample));
}

void ValueProfile::count(const Evaluation& value, std::string_view caller, std::uint64_t time_ns) {
  if (value.is_signed && value.value > std::uint64_t{INT64_MAX}) counts_.read_as_signed();
  if (value.value) counts_.add(*value.value, caller, time_ns);
  if (!value.text) return;
  // An enumerator has a number too, but its name says more.
  has_texts_ = has_texts_ || !value.value || value.text->find_first_of("-0123456789") != 0;
  const auto [entry, is_new] = text_numbers_.try_emplace(std::string(*value.text), texts_.size());
  if (is_new) texts_.push_back(&entry->first);
  text_counts_.add(entry->second, caller, time_ns);
}

std::optional<std::uint64_t> ValueProfile::add(const Sample& sample) {
  ++in_scope_;
  const Evaluation value = evaluator_.value_or_text(sample);
  if (!value.value && !value.text) return std::nullopt;
  const bool is_call = sample.event->traits().is_at_entry;
  count(value, caller_of(sample), sample.weight);
  if (counted_events_.insert(sample.event).second) {
    const Measure measure = measure_of(*sample.event, *info_, scope_.chosen_events);
    events_.insert(measure.name);
    has_waits_ |= measure.traits.is_waiting;
    is_all_time_ &= measure.unit == Unit::nanoseconds;
  }
  if (is_call) {
    has_durations_ = has_durations_ || (sample.call && evaluator_.expression().is_duration());
    calls_ += sample.weight;
    call_periods_.insert(sample.weight);
  }
  if (sample.mode == Mode::kernel && !sample.wait) ++in_kernel_;
  return value.value;
}

void ValueProfile::refuse_empty_scope() const {
  if (!scope_.places.empty()) {
    throw Error("no sample was taken at that address",
                "`regprof annotate FUNCTION` shows which addresses have samples.");
  }
  const std::vector<std::string_view> names(sampled_names_.begin(), sampled_names_.end());
  const std::string& wanted = scope_.functions.front();
  throw Error(fmt::format("no sample was taken in a function '{}'", wanted),
              suggest_names(wanted, names, "that have samples")
                  .value_or(fmt::format("Record its calls with `regprof record --call {}`.", wanted)));
}

void ValueProfile::finish(Diagnostics& diagnostics) const {
  const auto is_recorded = [&](const std::string& pattern) {
    return std::ranges::any_of(sampled_names_,
                               [&](const std::string& name) { return function_matches(pattern, name); });
  };
  if (in_scope_ == 0) {
    const bool is_unknown = !scope_.functions.empty() && std::ranges::none_of(scope_.functions, is_recorded);
    if (is_unknown || !scope_.places.empty()) refuse_empty_scope();
  }
  evaluator_.finish(diagnostics);
  if (events_.size() > 1) {
    const std::vector<std::string_view> names(events_.begin(), events_.end());
    diagnostics.notice(fmt::format("these are the samples of {} together; choose with --function or --event",
                                   printable(join(names, " and "))));
  }
  if (call_periods_.size() > 1) {
    diagnostics.warn("these calls were recorded with different -c, so the shares are of samples and not of calls");
  }
  if (in_kernel_ != 0 && std::ranges::any_of(evaluator_.expression().operands(), &Operand::is_user_register)) {
    diagnostics.notice(
        fmt::format("{} in the kernel: a plain register there is as user code left it, and intr.REGISTER "
                    "is the kernel's",
                    format_count(in_kernel_, "sample")));
  }
}

}  // namespace regprof
