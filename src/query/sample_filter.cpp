#include "query/sample_filter.h"

#include <algorithm>

#include "base/text/escape.h"
#include "model/module.h"
#include "model/script_place.h"
#include "perfdata/header/recording_info.h"
#include "query/call_events.h"
#include "query/event_measure.h"
#include "query/names.h"

namespace regprof {
namespace {

template <class Entry, class Matches>
bool passes(const std::vector<Entry>& list, Matches matches) {
  return list.empty() || std::ranges::any_of(list, matches);
}

/// A sample that lacks the field, such as its CPU, is in no interval.
bool passes_intervals(const std::vector<Interval>& list, std::optional<std::uint64_t> value) {
  return passes(list, [&](Interval interval) { return value && interval.contains(*value); });
}

bool is_in_function(const Location& location, std::string_view pattern) {
  return std::ranges::any_of(location.chain, [&](const SourceFrame& frame) {
    const std::string_view label = frame.function.empty() ? location.label : frame.function;
    return location.runtime.empty() ? function_matches(pattern, label)
                                    : script_function_matches(pattern, label, frame.local_to);
  });
}

bool chooses_by_wait(const FilterSpec& spec) {
  using namespace wait_label;
  const auto is_chosen_by = [&](std::string_view key) { return spec.labels.contains(std::string(key)); };
  return !spec.dropped_waits.empty() || std::ranges::any_of(std::array{kReason, kWaker, kLock, kHolder}, is_chosen_by);
}

}  // namespace

void SampleFilter::begin_recording(const RecordingInfo& info) {
  info_ = &info;
  first_time_ns_.reset();
  event_verdicts_.clear();
  function_verdicts_.clear();
  root_verdicts_.clear();
  for (ExclusionState& exclusion : exclusions_) exclusion.verdicts.clear();
  folder_.forget_stream();
  if (calls_ != nullptr) calls_->begin_recording(info);
}

void SampleFilter::finish(Diagnostics& diagnostics) const {
  labels_.finish(diagnostics);
  for (const Evaluator& evaluator : where_) evaluator.finish(diagnostics);
  for (std::size_t index = 0; has_samples_ && index < exclusions_.size(); ++index) {
    if (!exclusions_[index].has_matched)
      diagnostics.warn(printable(spec_.exclusions[index].typed) + " matches no sample");
  }
}

bool SampleFilter::is_excluded(const Sample& sample) {
  has_samples_ = true;
  const auto matches = [&](const Exclusion& exclusion, Verdicts& verdicts) {
    if (exclusion.kind == Exclusion::Kind::function) return holds_function(sample, exclusion.patterns, verdicts);
    if (exclusion.kind == Exclusion::Kind::module) return hits_module(sample, exclusion.patterns);
    const std::optional<std::string_view> text =
        exclusion.kind == Exclusion::Kind::comm ? sample.comm : find_label(sample.labels, exclusion.label_key);
    return text &&
           passes(exclusion.patterns, [&](const std::string& pattern) { return wildcard_matches(pattern, *text); });
  };
  bool is_left_out = false;
  for (std::size_t index = 0; index < exclusions_.size(); ++index) {
    if (matches(spec_.exclusions[index], exclusions_[index].verdicts))
      is_left_out = exclusions_[index].has_matched = true;
  }
  return is_left_out;
}

bool SampleFilter::accepts(const Sample& sample) {
  // Every sample's labels are looked at, so that one which another filter hides is not reported as missing.
  const bool has_labels = spec_.labels.empty() || labels_.accepts(sample.labels);
  const bool is_dropped_wait = sample.wait && spec_.dropped_waits.contains(sample.wait->reason);
  const bool is_left_out = !exclusions_.empty() && is_excluded(sample);
  return accepts_origin(sample.origin) && !is_left_out && has_labels && !is_dropped_wait && accepts_group(sample) &&
         passes(spec_.comms, [&](const std::string& comm) { return wildcard_matches(comm, sample.comm); }) &&
         accepts_stack(sample) &&
         std::ranges::all_of(spec_.conditions, [&](const auto& condition) { return condition(sample); }) &&
         std::ranges::all_of(where_, [&](Evaluator& evaluator) { return evaluator.holds(sample); }) &&
         (calls_ == nullptr || is_in_chosen_call(sample));
}

bool SampleFilter::is_in_chosen_call(const Sample& sample) {
  const std::optional<CallSide> side = calls_->side_of(sample);
  if (side && spec_.during.observer != nullptr) spec_.during.observer->on_sample(sample, *side);
  return side == CallSide::chosen;
}

bool SampleFilter::accepts_origin(const RecordOrigin& origin) {
  if (!first_time_ns_) first_time_ns_ = origin.time_ns;
  if (spec_.dates) {
    // A pipe can state its clock after it was opened.
    if (info_ == nullptr || !info_->clock || !origin.time_ns) {
      throw Error(
          "the recording does not say at what date its samples were taken, which --since and --until need",
          "Count from its first sample with --from and --to. perf keeps dates only with `perf record -k mono`.");
    }
    if (!spec_.dates->contains(info_->clock->date_of(*origin.time_ns))) return false;
  }
  if (spec_.elapsed) {
    if (!origin.time_ns) return false;
    if (!spec_.elapsed->contains(*origin.time_ns - std::min(*origin.time_ns, *first_time_ns_))) return false;
  }
  return passes_intervals(spec_.pids, origin.pid) && passes_intervals(spec_.tids, origin.tid) &&
         passes_intervals(spec_.cpus, origin.cpu) && passes_intervals(spec_.times, origin.time_ns);
}

bool SampleFilter::accepts_group(const Sample& sample) {
  const auto is_accepted = [&](const GroupMember& member) { return accepts_event(*member.event); };
  return accepts_event(*sample.event) ||
         (spec_.matches_group_members && std::ranges::any_of(sample.group_members, is_accepted));
}

bool SampleFilter::accepts_event(const Event& event) {
  if (!(event.traits().is_waiting ? spec_.keep_waiting : spec_.keep_running)) return false;
  if (spec_.events.empty()) return true;
  if (event.index >= event_verdicts_.size()) event_verdicts_.resize(event.index + 1);
  std::optional<bool>& verdict = event_verdicts_[event.index];
  if (!verdict)
    verdict = passes(spec_.events, [&](const std::string& pattern) { return event_matches(pattern, event.name); });
  return *verdict;
}

bool SampleFilter::hits_module(const Sample& sample, const std::vector<std::string>& patterns) {
  const auto is_named = [&](std::string_view path, ModuleKind kind) {
    return passes(patterns, [&](const std::string& pattern) { return module_matches(pattern, path, kind); });
  };
  const Module* module = sample.frames.empty() ? nullptr : sample.frames.front().module;
  if (module != nullptr && is_named(module->path(), module->kind())) return true;
  if (sample.locations.empty() || !has_script_frames(sample)) return false;

  const Frame& shown = sample.frames[folder_.fold(sample).front()];
  if (shown.script != nullptr) return is_named(shown.script->file, ModuleKind::file);
  return shown.module != nullptr && is_named(shown.module->path(), shown.module->kind());
}

bool SampleFilter::accepts_stack(const Sample& sample) {
  if (!spec_.modules.empty() && !hits_module(sample, spec_.modules)) return false;
  if (!spec_.roots.empty() && !holds_function(sample, spec_.roots, root_verdicts_)) return false;
  const auto names_this_event = [&](const std::string& name) {
    return is_call_event_named(*sample.event, name, info_);
  };
  if (passes(spec_.functions, names_this_event)) return true;
  const auto names_an_event = [&](const std::string& name) { return names_call_event(*info_, name); };
  const bool may_mean_calls = spec_.events.empty() && spec_.keep_running && spec_.keep_waiting &&
                              !spec_.asks_for_time && calls_ == nullptr && !chooses_by_wait(spec_);
  if (info_ != nullptr && may_mean_calls && std::ranges::all_of(spec_.functions, names_an_event)) return false;
  return holds_function(sample, spec_.functions, function_verdicts_);
}

bool SampleFilter::holds_function(const Sample& sample, const std::vector<std::string>& patterns, Verdicts& verdicts) {
  return std::ranges::any_of(sample.locations, [&](const Location* location) {
    if (location->id >= verdicts.size()) verdicts.resize(std::size_t{location->id} + 1);
    std::optional<bool>& verdict = verdicts[location->id];
    if (!verdict)
      verdict = passes(patterns, [&](const std::string& pattern) { return is_in_function(*location, pattern); });
    return *verdict;
  });
}

}  // namespace regprof
