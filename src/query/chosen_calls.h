#pragma once

// --during and --slowest. A call's duration is known only at its end, after the samples inside it, so a first pass over
// the recordings chooses the calls. The filter then looks each sample's time up among its thread's spans.

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "model/sample.h"
#include "perfdata/header/recording_info.h"
#include "query/evaluator.h"

namespace regprof {

class CallObserver;

/// Which timed calls to look inside.
struct CallQuery {
  /// How many of each function's calls --slowest asks for.
  struct Slowest {
    double number = 0;
    bool is_percent = false;
  };

  /// These take the options' values, either of which can end with " in FUNCTION". They throw UsageError.
  void add_condition(std::string_view text);
  void set_slowest(std::string_view text);

  [[nodiscard]] bool empty() const { return conditions.empty() && !slowest; }

  /// All must hold.
  std::vector<Expression> conditions;
  /// Among the calls for which they hold.
  std::optional<Slowest> slowest;
  /// The name of a call event. Empty for all.
  std::string function;
  /// Can be null. It outlives the reading.
  CallObserver* observer = nullptr;
};

/// The calls that a query has chosen, or the other ones that returned.
enum class CallSide : std::uint8_t { chosen, other };

struct CallSideSummary {
  std::uint64_t calls = 0;
  /// Of those that returned. Zero if none did.
  std::uint64_t shortest_ns = 0;
  std::uint64_t longest_ns = 0;
  /// The calls that lie in no other call of their side, and the time that they span.
  std::uint64_t outermost = 0;
  std::uint64_t total_ns = 0;
};

/// Sees both sides, to compare them.
class CallObserver {
 public:
  virtual ~CallObserver() = default;

  /// In both passes.
  virtual void on_recording(const RecordingInfo& info) = 0;
  /// In the first pass, for each call that the query is about. Its frames are named.
  virtual void on_call(const Sample& call) = 0;
  virtual void on_choice(const CallSideSummary& chosen, const CallSideSummary& others) = 0;
  /// In the second pass, for the samples inside a call that pass the other filters.
  virtual void on_sample(const Sample& sample, CallSide side) = 0;
};

class ChosenCalls {
 public:
  explicit ChosenCalls(CallQuery query);

  /// For both passes. `info` must last while its samples are looked at.
  void begin_recording(const RecordingInfo& info);

  /// In the first pass. It ignores what is no timed call.
  void add(const Sample& sample);
  /// Ends that pass. Throws Error if the recordings have no calls that can answer the query.
  void choose(Diagnostics& diagnostics);

  /// None for a sample outside all the calls. A call lies inside itself.
  [[nodiscard]] std::optional<CallSide> side_of(const Sample& sample);

 private:
  struct Call {
    std::uint64_t start_ns;
    std::uint64_t end_ns;
    std::uint32_t flow;
    std::uint16_t function;
    bool has_returned;
    bool is_chosen;
  };
  /// A host's number, a pid, and a goroutine or else a tid.
  using Flow = std::tuple<std::size_t, std::uint32_t, std::uint64_t>;
  /// In time order, and apart. Each includes its end.
  using Spans = std::vector<Range<std::uint64_t>>;

  [[nodiscard]] std::size_t host_number();
  void keep_slowest(std::uint16_t function);
  [[nodiscard]] CallSideSummary gather_spans(CallSide side);
  [[nodiscard]] bool is_inside(CallSide side, const Flow& flow, std::uint64_t time_ns) const;

  CallQuery query_;
  std::vector<Evaluator> conditions_;
  const RecordingInfo* info_ = nullptr;
  std::vector<std::string> hosts_;
  /// A pipe tells its host only as it is read.
  std::optional<std::size_t> host_;
  std::vector<std::string> functions_;
  /// The names of the timed events that the query leaves out, for a message.
  std::vector<std::string> other_functions_;
  std::vector<Call> calls_;
  absl::flat_hash_map<Flow, std::uint32_t> flows_;
  /// By side, and by the flow's number.
  std::array<std::vector<Spans>, 2> spans_;
};

}  // namespace regprof
