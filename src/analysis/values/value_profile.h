#pragma once

#include <map>
#include <set>

#include "analysis/values/value_counts.h"
#include "perfdata/header/recording_info.h"
#include "query/evaluator.h"
#include "query/interpreter_folder.h"

namespace regprof {

struct Location;

/// An instruction as a person names it: "0x4011a0", or "parse+0x1c".
struct CodePlace {
  /// Throws UsageError.
  [[nodiscard]] static CodePlace parse(std::string_view text);

  /// A bare number is an address at run time, or the address in the file that `annotate` shows.
  [[nodiscard]] bool matches(const Sample& sample) const;

  std::string function;
  std::uint64_t number = 0;
};

/// Which samples `regprof values` asks about. Registers belong to a sample's leaf, so only the leaf is matched, but
/// every wait has the same leaf, and there any function on the stack is.
struct ValueScope {
  /// The names of call events, or else of functions, inlined or not.
  std::vector<std::string> functions;
  std::vector<CodePlace> places;
  /// The patterns of `-e`. With any, no event is left out for being the wrong kind.
  std::vector<std::string> chosen_events;
  /// Likewise with --on-cpu or --off-cpu.
  bool asks_for_time = false;
  /// How many wrappers to pass over on the way to the function that counts as the caller.
  std::uint64_t skipped_callers = 0;
  /// Whether an interpreter's own functions count as callers.
  bool native = false;
};

/// Counts an expression's values over the samples of one recording after another.
class ValueProfile {
 public:
  ValueProfile(Expression expression, ValueScope scope);

  /// `info` must last while its samples are added.
  void begin_recording(const RecordingInfo& info);
  /// Whether the sample is of the functions, addresses and events that were asked about.
  [[nodiscard]] bool is_in_scope(const Sample& sample);
  /// Gives the value that it counted, if the sample has one.
  std::optional<std::uint64_t> add(const Sample& sample);

  /// Throws Error if no sample was in scope, or if the samples cannot answer the question.
  void finish(Diagnostics& diagnostics) const;

  [[nodiscard]] const Evaluator& evaluator() const { return evaluator_; }
  [[nodiscard]] const ValueCounts& counts() const { return has_texts() ? text_counts_ : counts_; }
  /// Whether a value is no integer. Each value that is counted is then the number of its text.
  [[nodiscard]] bool has_texts() const { return has_texts_; }
  [[nodiscard]] const std::string& text_numbered(std::uint64_t number) const { return *texts_.at(number); }
  /// The measures of the events that gave values.
  [[nodiscard]] const std::set<std::string>& events() const { return events_; }
  /// Whether the values are the nanoseconds of calls.
  [[nodiscard]] bool has_durations() const { return has_durations_; }
  /// By time if there are waits, and all other samples stand for time too.
  [[nodiscard]] ValueWeight weight() const {
    return has_waits_ && is_all_time_ ? ValueWeight::time : ValueWeight::samples;
  }
  /// How many calls the samples stand for. Zero for other samples.
  [[nodiscard]] std::uint64_t calls() const { return calls_; }

 private:
  /// Where in the leaf's chain of inlined functions the wanted one is.
  std::optional<std::size_t> wanted_depth(const Location& leaf);
  /// The function that is `steps` above the leaf's innermost one. An inlined call is a step of its own.
  std::string_view caller_at(const Sample& sample, std::size_t steps);
  [[nodiscard]] std::string_view caller_of(const Sample& sample);
  void count(const Evaluation& value, std::string_view caller, std::uint64_t time_ns);
  [[noreturn]] void refuse_empty_scope() const;

  Evaluator evaluator_;
  ValueScope scope_;
  InterpreterFolder folder_{{.native = scope_.native}};
  ValueCounts counts_;
  ValueCounts text_counts_;
  std::map<std::string, std::uint64_t, std::less<>> text_numbers_;
  std::vector<const std::string*> texts_;
  bool has_texts_ = false;
  bool has_waits_ = false;
  bool is_all_time_ = true;
  bool has_durations_ = false;
  const RecordingInfo* info_ = nullptr;
  std::map<const Location*, std::optional<std::size_t>> depths_;
  /// The functions and call events that have samples, to suggest after a mistyped name.
  std::set<std::string, std::less<>> sampled_names_;
  std::set<std::string> events_;
  /// Those of this recording that are in `events_`.
  std::set<const Event*> counted_events_;
  std::set<std::uint64_t> call_periods_;
  std::uint64_t in_scope_ = 0;
  std::uint64_t in_kernel_ = 0;
  std::uint64_t calls_ = 0;
};

}  // namespace regprof
