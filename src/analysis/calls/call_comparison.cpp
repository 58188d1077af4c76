#include "analysis/calls/call_comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "model/core_event.h"

namespace regprof {
namespace {

/// A deeper path is cut, so that walking the tree needs little stack.
constexpr std::size_t kMostComparedSteps = 256;

std::string_view shown_function(const Location& location, const SourceFrame& frame) {
  return frame.function.empty() ? location.label : frame.function;
}

bool counts_cycles_at_a_rate(const Event& event) {
  return event.role == EventRole::counter && event.attr.freq != 0 && names_cycles(event.name);
}

/// The first clock, or without one any cycles: each kind of core has its own, but a second clock would count twice.
bool tells_cpu_time(const Event& event, const RecordingInfo& info) {
  const auto clock = std::ranges::find_if(
      info.events, [](const Event& each) { return each.role == EventRole::counter && is_cpu_clock(each.attr); });
  return clock != info.events.end() ? clock->index == event.index : counts_cycles_at_a_rate(event);
}

/// "[waiting: lock cache_lock, held by refresh_cache]", as far as the labels tell.
std::string wait_step_name(const Sample& wait) {
  std::string text = "[waiting";
  if (const auto reason = find_label(wait.labels, wait_label::kReason)) text += fmt::format(": {}", *reason);
  if (const auto lock = find_label(wait.labels, wait_label::kLock)) text += fmt::format(" {}", *lock);
  if (const auto holder = find_label(wait.labels, wait_label::kHolder)) text += fmt::format(", held by {}", *holder);
  return text + "]";
}

}  // namespace

void CallComparison::on_call(const Sample& call) {
  events_.insert(call.event->name);
  if (call.locations.empty()) return;
  const std::size_t leaf = native_leaf(call);
  for (std::size_t index = leaf; index < call.locations.size(); ++index) {
    const Location& location = *call.locations[index];
    if (!known_locations_.insert(&location).second) continue;
    if (index == leaf) timed_.emplace(shown_function(location, location.chain.back()));
    for (const SourceFrame& frame : index == leaf ? std::span<const SourceFrame>() : location.chain)
      callers_.emplace(shown_function(location, frame));
  }
}

void CallComparison::on_choice(const CallSideSummary& chosen, const CallSideSummary& others) {
  chosen_ = chosen;
  others_ = others;
}

void CallComparison::on_recording(const RecordingInfo& info) {
  info_ = &info;
  known_locations_.clear();
  folder_.forget_stream();
  for (const Event& event : info.events) {
    knows_cpu_time_ |= tells_cpu_time(event, info);
    knows_waits_ |= event.traits().is_waiting;
  }
}

SpentTime CallComparison::time_of(const Sample& sample) const {
  const Event& event = *sample.event;
  if (event.traits().is_waiting) return {.waiting_ns = sample.weight};
  if (!tells_cpu_time(event, *info_)) return {};
  return {.cpu_ns = is_cpu_clock(event.attr) ? sample.weight : period_ns_of(event.attr)};
}

void CallComparison::gather_path(const Sample& sample) {
  path_.clear();
  if (sample.locations.empty()) return;
  for (const std::size_t index : std::views::reverse(folder_.fold(sample))) {
    if (sample.frames[index].mode != Mode::user) continue;
    const Location& location = *sample.locations[index];
    for (const SourceFrame& frame : std::views::reverse(location.chain))
      path_.push_back(shown_function(location, frame));
  }
  auto first = std::ranges::find_if(path_, [&](std::string_view name) { return timed_.contains(name); });
  // After a tail call the timed function is no longer on the stack.
  if (first == path_.end())
    first = std::ranges::find_if(path_, [&](std::string_view name) { return !callers_.contains(name); });
  path_.erase(path_.begin(), first);
  path_.resize(std::min(path_.size(), kMostComparedSteps));
}

void CallComparison::on_sample(const Sample& sample, CallSide side) {
  const SpentTime time = time_of(sample);
  if (time.total_ns() == 0) return;
  gather_path(sample);
  const std::string wait = time.waiting_ns != 0 ? wait_step_name(sample) : "";
  if (!wait.empty()) path_.emplace_back(wait);
  ComparedStep* step = &root_;
  for (std::size_t depth = 0;; ++depth) {
    SpentTime& spent = side == CallSide::chosen ? step->chosen : step->others;
    spent.cpu_ns += time.cpu_ns;
    spent.waiting_ns += time.waiting_ns;
    if (depth == path_.size()) return;
    auto callee = step->callees.find(path_[depth]);
    if (callee == step->callees.end())
      callee = step->callees.emplace(path_[depth], std::make_unique<ComparedStep>()).first;
    step = callee->second.get();
  }
}

double CallComparison::extra_ns(const ComparedStep& step) const {
  return mean_ns(step.chosen.total_ns(), chosen_) - mean_ns(step.others.total_ns(), others_);
}

}  // namespace regprof
