#pragma once

#include <map>

#include "capture/variables/plan_writer.h"
#include "variables/compile/names.h"
#include "variables/read_program.h"
#include "variables/variable_spec.h"

namespace regprof {

/// What one of the numbered outputs of the plans is.
struct PlannedOutput {
  enum class Kind : std::uint8_t { variable, go_key, go_value, otel_record };

  Kind kind = Kind::variable;
  std::string key{};
  ValueFormat format{};

  bool operator==(const PlannedOutput&) const = default;
};

/// All that the BPF program is to read in one process.
struct ProcessPlan {
  /// By the address of a function's entry, and zero for the plan of every sample.
  std::map<Address, read_plan> plans;
  /// The entries that need a probe, in address order.
  std::vector<Address> entries;
};

/// Decides for each variable at which moment it is read, and compiles it for that.
class VariablePlanner {
 public:
  /// `calls` are the functions of --call, whose parameters a variable can name without `in`.
  VariablePlanner(std::vector<VariableSpec> variables, std::span<const std::string> calls, bool reads_program_labels,
                  Diagnostics& diagnostics);

  [[nodiscard]] const std::vector<VariableSpec>& variables() const { return variables_; }
  [[nodiscard]] const std::vector<PlannedOutput>& outputs() const { return outputs_; }

  /// How a variable is read in a process with these modules. Throws MissingName, or another UsageError.
  struct Needs {
    bool reads_frame = false;
    bool follows_pointer = false;
    bool can_use_entry = false;
    /// A register that it names, if the function has a variable of that name too.
    std::string clashing_name{};
  };
  [[nodiscard]] Needs needs_of(const VariableSpec& variable, const PlacedModules& modules, bool suggests) const;

  /// It leaves out the variables that the process lacks. `call_sites` are where --call samples it.
  [[nodiscard]] ProcessPlan plan(const PlacedModules& modules, std::span<const Address> call_sites);

 private:
  struct Draft;

  void add_output(const VariableSpec& variable, CompiledExpression compiled, PlanWriter& writer);
  void plan_global(const VariableSpec& variable, Draft& draft);
  void plan_in_function(const VariableSpec& variable, Draft& draft);
  void plan_program_labels(Draft& draft);
  [[nodiscard]] std::uint64_t output_number(const PlannedOutput& output);

  std::vector<VariableSpec> variables_;
  std::vector<FunctionName> calls_;
  bool reads_program_labels_;
  Diagnostics& diagnostics_;
  std::vector<PlannedOutput> outputs_;
};

}  // namespace regprof
