#pragma once

#include <map>
#include <set>
#include <tuple>

#include "analysis/annotation/disassembly.h"
#include "analysis/values/value_counts.h"
#include "base/diagnostics.h"
#include "model/sample.h"

namespace regprof {

struct RegisterValues {
  std::string name;
  ValueSummary values;
  /// Of the samples that they come from.
  std::uint64_t weight = 0;
};

struct AnnotatedInstruction {
  /// As the file links it, or at run time for code without a file.
  std::uint64_t address = 0;
  /// Empty where the code's bytes are not at hand.
  std::string text;
  /// Innermost first.
  const Location* location = nullptr;
  std::uint64_t samples = 0;
  std::uint64_t weight = 0;
  /// What the registers that it reads held just before it ran.
  std::vector<RegisterValues> registers;
};

/// One function's code with one event's samples. It refers to the stream that they came from.
struct AnnotatedFunction {
  std::string name;
  std::string module;
  std::string event;
  std::uint64_t samples = 0;
  std::uint64_t weight = 0;
  /// Of all the event's samples, here or elsewhere.
  std::uint64_t event_weight = 0;
  std::vector<AnnotatedInstruction> instructions;
};

/// Gathers the samples of the functions that match a name, and joins them with the functions' code.
class Annotator {
 public:
  explicit Annotator(std::string pattern) : pattern_(std::move(pattern)) {}

  void add(const Sample& sample);

  /// The hottest first. Throws Error, with the nearest names, if no sample was taken in such a function.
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
  /// The event, the module and the function's start.
  using FunctionKey = std::tuple<const Event*, const Module*, std::optional<FileOffset>>;

  bool matches(const Location& leaf);
  static void add_values(const Instruction& instruction, Abi abi, const Hits* own, const Hits* next,
                         AnnotatedInstruction& row);
  static void add_code(const HitsByOffset& hits, CodeNames& names, bool att_syntax, AnnotatedFunction& function);

  std::string pattern_;
  std::map<const Location*, bool> verdicts_;
  std::map<FunctionKey, HitsByOffset> functions_;
  std::map<const Event*, std::uint64_t> event_weights_;
  bool has_registers_ = false;
  bool has_precise_samples_ = false;
  CodeNames* names_ = nullptr;
};

}  // namespace regprof
