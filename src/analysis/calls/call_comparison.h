#pragma once

// Compares the calls that --during or --slowest has chosen with the others: how much more time each of them spends in
// every function beneath it, on the CPU and off it. Samples are too sparse to explain one short call, but their sum
// over a side, divided by its calls, estimates the mean without bias.

#include <absl/container/flat_hash_set.h>

#include <map>
#include <set>

#include "query/chosen_calls.h"
#include "query/interpreter_folder.h"

namespace regprof {

struct SpentTime {
  std::uint64_t cpu_ns = 0;
  std::uint64_t waiting_ns = 0;

  [[nodiscard]] std::uint64_t total_ns() const { return cpu_ns + waiting_ns; }
};

/// A function on one path down from the timed one, or a kind of wait at the end of a path. Times include its callees'.
struct ComparedStep {
  SpentTime chosen;
  SpentTime others;
  std::map<std::string, std::unique_ptr<ComparedStep>, std::less<>> callees;
};

class CallComparison final : public CallObserver {
 public:
  /// `native` keeps an interpreter's own frames.
  explicit CallComparison(bool native) : folder_({.native = native}) {}

  void on_call(const Sample& call) override;
  void on_choice(const CallSideSummary& chosen, const CallSideSummary& others) override;
  void on_recording(const RecordingInfo& info) override;
  void on_sample(const Sample& sample, CallSide side) override;

  /// The names of the call events.
  [[nodiscard]] const std::set<std::string>& functions() const { return events_; }
  [[nodiscard]] const CallSideSummary& chosen() const { return chosen_; }
  [[nodiscard]] const CallSideSummary& others() const { return others_; }
  /// Above the timed functions.
  [[nodiscard]] const ComparedStep& root() const { return root_; }
  /// Whether the recordings have such samples.
  [[nodiscard]] bool knows_cpu_time() const { return knows_cpu_time_; }
  [[nodiscard]] bool knows_waits() const { return knows_waits_; }

  /// How much more a chosen call spends there than another does, on average. Negative if it is less.
  [[nodiscard]] double extra_ns(const ComparedStep& step) const;

 private:
  /// The user functions on the stack, the outermost first.
  void gather_path(const Sample& sample);
  [[nodiscard]] SpentTime time_of(const Sample& sample) const;

  InterpreterFolder folder_;
  std::set<std::string> events_;
  /// The functions at whose entries the calls were sampled, and all that were above them.
  std::set<std::string, std::less<>> timed_;
  std::set<std::string, std::less<>> callers_;
  /// The locations of the present recording that are in those sets.
  absl::flat_hash_set<const Location*> known_locations_;
  const RecordingInfo* info_ = nullptr;
  CallSideSummary chosen_;
  CallSideSummary others_;
  ComparedStep root_;
  bool knows_cpu_time_ = false;
  bool knows_waits_ = false;
  std::vector<std::string_view> path_;
};

/// A side's time for each of its calls.
[[nodiscard]] inline double mean_ns(std::uint64_t time_ns, const CallSideSummary& side) {
  return side.outermost == 0 ? 0 : static_cast<double>(time_ns) / static_cast<double>(side.outermost);
}

}  // namespace regprof
