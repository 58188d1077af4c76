#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>
#include <tuple>

#include "analysis/annotation/disassembly.h"
#include "analysis/annotation/script_lines.h"
#include "analysis/fields/sampled_access.h"
#include "analysis/values/value_counts.h"
#include "base/diagnostics.h"
#include "model/sample.h"
#include "perfdata/header/recording_info.h"
#include "profile/profile.h"

namespace regprof {

struct RegisterValues {
  std::string name;
  ValueSummary values;
  /// The weight of the samples that gave the values.
  std::uint64_t weight = 0;
};

struct VariableInRegister {
  /// As the instruction names it.
  std::string reg;
  std::string variable;
};

struct AnnotatedInstruction {
  /// The ELF address, or the run-time address of code without a file.
  std::uint64_t address = 0;
  /// Empty where the code's bytes are not at hand.
  std::string text;
  /// Innermost first.
  const Location* location = nullptr;
  /// The part of `location` that is in the function that was asked for. Null outside an inlined function's ranges.
  const SourceFrame* own_line = nullptr;
  std::uint64_t samples = 0;
  std::uint64_t weight = 0;
  /// The samples in what it calls, or in the kernel or a signal handler that stopped at it.
  Amount calls{};
  /// What the registers that it reads held just before it ran.
  std::vector<RegisterValues> registers;
  /// The field, global or stack variable that it loads or stores. Empty if that is not known.
  std::string field;
  /// Those in the registers that it reads.
  std::vector<VariableInRegister> variables;
};

/// By file and line.
using AnnotatedLines = std::map<std::pair<std::string_view, std::uint32_t>, AnnotatedLine>;

/// One function's code with one measure's samples. It refers to the stream that they came from.
struct AnnotatedFunction {
  std::string name;
  std::string module;
  std::string event;
  std::uint64_t samples = 0;
  std::uint64_t weight = 0;
  /// The measure's weight in the whole recording.
  std::uint64_t event_weight = 0;
  std::vector<AnnotatedInstruction> instructions;
  /// A script's function has these in place of instructions. Its samples include those of all that it calls.
  std::optional<ScriptLines> script{};
  /// The function that was asked for, if that is inlined into `name`. All sums are then of its ranges alone.
  std::string inlined{};
  /// With all that it calls.
  Amount total{};
  /// The function's own lines, each with what is inlined into it.
  AnnotatedLines lines{};
};

/// Gathers the samples of the functions that match a name, and joins them with the functions' code.
class Annotator {
 public:
  /// `chosen_events` are the patterns of `-e`.
  Annotator(std::string pattern, std::vector<std::string> chosen_events)
      : pattern_(std::move(pattern)), chosen_events_(std::move(chosen_events)) {}

  /// All samples must come from the one recording that `info` describes.
  void add(const Sample& sample, const RecordingInfo& info);

  /// The hottest first. Throws Error, with the nearest names, if no sample has such a function on its stack.
  [[nodiscard]] std::vector<AnnotatedFunction> finish(bool att_syntax, Diagnostics& diagnostics) const;

 private:
  /// Bounds memory. The values at an instruction come from no more than its first samples.
  static constexpr std::size_t kMostRegisterSets = 20000;

  struct Hits {
    Frame frame;
    const Location* location = nullptr;
    std::uint64_t samples = 0;
    std::uint64_t weight = 0;
    std::vector<RegisterSet> registers;
  };
  using HitsByOffset = std::map<FileOffset, Hits>;
  struct CallHits {
    Frame frame;
    const Location* location = nullptr;
    Amount amount;
  };
  struct FunctionHits {
    /// Any of its frames, with that frame's location.
    Frame frame;
    const Location* location = nullptr;
    HitsByOffset own;
    /// By an offset inside the instruction.
    std::map<FileOffset, CallHits> calls;
    Amount total;
    AnnotatedLines lines;
  };
  struct MeasureSum {
    std::string name;
    std::uint64_t weight = 0;
  };
  /// The measure, the module and the function's start.
  using FunctionKey = std::tuple<const MeasureSum*, const Module*, std::optional<FileOffset>>;

  /// The outermost part of the location that matches the pattern. Null if none does.
  const SourceFrame* matching_line(const Location& location) const;
  void add_own_sample(const Sample& sample, Hits& hits);
  MeasureSum& sum_of(const Event& event, const RecordingInfo& info);
  static void add_values(const Instruction& instruction, Abi abi, const Hits* own, const Hits* next,
                         AnnotatedInstruction& row);
  static void add_data_names(const Instruction& instruction, fields::ModuleFields& module, AnnotatedInstruction& row);
  void add_code(const FunctionHits& function_hits, fields::AccessFinder& accesses, bool att_syntax,
                AnnotatedFunction& function) const;
  [[noreturn]] void refuse_unsampled_name() const;

  std::string pattern_;
  std::vector<std::string> chosen_events_;
  ScriptLineCounter scripts_{pattern_};
  mutable absl::flat_hash_map<const Location*, const SourceFrame*> verdicts_;
  std::map<FunctionKey, FunctionHits> functions_;
  /// By name.
  std::map<std::string, MeasureSum> measures_;
  std::map<const Event*, MeasureSum*> measure_by_event_;
  bool has_registers_ = false;
  bool has_precise_samples_ = false;
  CodeNames* names_ = nullptr;
};

}  // namespace regprof
