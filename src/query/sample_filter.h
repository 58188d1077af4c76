#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/sample.h"
#include "query/chosen_calls.h"
#include "query/evaluator.h"
#include "query/interpreter_folder.h"
#include "query/label_filter.h"

namespace regprof {

struct RecordingInfo;

/// An inclusive range.
struct Interval {
  std::uint64_t first = 0;
  std::uint64_t last = UINT64_MAX;

  [[nodiscard]] bool contains(std::uint64_t value) const { return first <= value && value <= last; }
  bool operator==(const Interval&) const = default;
};

/// Leaves out the samples that the filter of the same name would keep.
struct Exclusion {
  enum class Kind : std::uint8_t { function, module, comm, label };
  Kind kind = Kind::function;
  /// Any of them leaves a sample out. For a label, they are of its value.
  std::vector<std::string> patterns;
  std::string label_key;
  /// The option as it was typed, for the warning that it matched nothing.
  std::string typed;
};

/// Which samples to keep. A sample must pass every field, and passes a list if it is empty or any entry matches.
struct FilterSpec {
  std::vector<Interval> pids;
  std::vector<Interval> tids;
  std::vector<Interval> cpus;
  /// Nanoseconds on the recording's clock.
  std::vector<Interval> times;
  /// Nanoseconds since the recording's first sample.
  std::optional<Interval> elapsed;
  /// Nanoseconds since 1970, from --since and --until.
  std::optional<Interval> dates;
  /// Names may have the wildcards `*` and `?`.
  std::vector<std::string> comms;
  /// See `event_matches`.
  std::vector<std::string> events;
  /// Whether a sample also passes `events` by a member of its group, for outputs that keep a group together.
  bool matches_group_members = false;
  /// Anywhere on the stack, inlined or not. See `function_matches`.
  std::vector<std::string> functions;
  /// The leaf's, by path or base name. In an interpreter, also the script that it runs.
  std::vector<std::string> modules;
  LabelPatterns labels;
  /// Like `functions`, but always on the stack, whatever the call events.
  std::vector<std::string> roots;
  std::vector<Exclusion> exclusions;
  bool keep_running = true;
  bool keep_waiting = true;
  /// The waits with these reasons are left out.
  std::set<WaitReason> dropped_waits;
  /// Further tests, for the samples that have passed those above.
  std::vector<std::function<bool(const Sample&)>> conditions;
  /// All must hold. They come last, so that a sample which is left out anyway is not counted as lacking a value.
  std::vector<Expression> where;
  /// Keeps the samples inside some calls. It needs a FirstPass.
  CallQuery during;
  /// Whether time is what is asked about, so that `functions` mean stacks even where call events have their names.
  bool asks_for_time = false;

  /// Whether the samples must have locations.
  [[nodiscard]] bool needs_names() const { return !functions.empty() || !roots.empty() || !exclusions.empty(); }
  /// Whether it reads their frames or registers.
  [[nodiscard]] bool looks_at_stacks() const {
    return needs_names() || !modules.empty() || !conditions.empty() || !where.empty() || !during.empty();
  }
  /// Whether it can keep some of an event's samples and leave out others.
  [[nodiscard]] bool chooses_within_events() const {
    return !pids.empty() || !tids.empty() || !cpus.empty() || !times.empty() || elapsed || dates || !comms.empty() ||
           !functions.empty() || !modules.empty() || !labels.empty() || !dropped_waits.empty() || !conditions.empty() ||
           !where.empty() || !during.empty() || !roots.empty() || !exclusions.empty();
  }
};

/// Applies a FilterSpec to one recording after another. It must see all of their samples, in order.
class SampleFilter {
 public:
  /// `calls` are those that `spec.during` has chosen, and outlive the filter. Null if that is empty.
  explicit SampleFilter(FilterSpec spec, ChosenCalls* calls = nullptr)
      : spec_(std::move(spec)), calls_(calls), labels_(spec_.labels), where_(spec_.where.begin(), spec_.where.end()) {}

  /// `info` must last while its samples are tested. With it, a function's name means the call event of that name, if
  /// there is one.
  void begin_recording(const RecordingInfo& info);
  [[nodiscard]] bool accepts(const Sample& sample);
  /// Call it after the last sample. Throws Error if the samples could not answer an expression, or lack a label.
  void finish(Diagnostics& diagnostics) const;

 private:
  /// By Location::id, so that each name is matched once.
  using Verdicts = std::vector<std::optional<bool>>;
  struct ExclusionState {
    Verdicts verdicts;
    bool has_matched = false;
  };

  bool is_excluded(const Sample& sample);
  bool accepts_origin(const RecordOrigin& origin);
  bool accepts_group(const Sample& sample);
  bool accepts_event(const Event& event);
  bool hits_module(const Sample& sample, const std::vector<std::string>& patterns);
  bool accepts_stack(const Sample& sample);
  bool is_in_chosen_call(const Sample& sample);
  static bool holds_function(const Sample& sample, const std::vector<std::string>& patterns, Verdicts& verdicts);

  FilterSpec spec_;
  ChosenCalls* calls_;
  LabelFilter labels_;
  std::vector<Evaluator> where_;
  InterpreterFolder folder_;
  const RecordingInfo* info_ = nullptr;
  std::optional<std::uint64_t> first_time_ns_;
  /// By Event::index.
  std::vector<std::optional<bool>> event_verdicts_;
  Verdicts function_verdicts_;
  Verdicts root_verdicts_;
  std::vector<ExclusionState> exclusions_{spec_.exclusions.size()};
  bool has_samples_ = false;
};

}  // namespace regprof
