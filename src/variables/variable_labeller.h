#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>

#include "model/sample.h"
#include "unwind/unwinder.h"
#include "variables/module_data.h"
#include "variables/read_program.h"
#include "variables/variable_spec.h"

namespace regprof {

/// How many values a key can have, and how many keys a program can publish. Any further value becomes kOtherValue.
inline constexpr std::size_t kMostLabelValues = 65536;
inline constexpr std::size_t kMostLabelKeys = 256;
inline constexpr std::string_view kOtherValue = "[too many values]";

/// Gives a live sample the labels of --var and --program-labels, once its stack is known.
class VariableLabeller {
 public:
  /// `unwinder` outlives the labeller.
  VariableLabeller(std::span<const RecordedVariable> variables, Unwinder& unwinder, Diagnostics& diagnostics);

  [[nodiscard]] bool has_work_for(const Sample& sample) const {
    return !variables_.empty() || !sample.raw->values.empty();
  }
  /// Adds to its own labels, which are valid until the next call.
  void label(Sample& sample);
  void forget(const Module& module);

 private:
  /// A place in the code of a variable's function.
  struct Site {
    const FunctionCode* code = nullptr;
    ElfAddress address;
    /// By whether the frame waits in a call.
    std::array<std::optional<CompiledExpression>, 2> compiled{};
  };
  /// The variable, and the frame's address and its space.
  using SiteKey = std::tuple<std::size_t, Address, std::uint64_t>;

  [[nodiscard]] Site* site_of(std::size_t variable, const Frame& frame, const Sample& sample);
  [[nodiscard]] std::optional<std::string> value_in_function(std::size_t variable, const Sample& sample);
  [[nodiscard]] std::optional<std::string> value_in_frame(const VariableSpec& variable, Site& site, const Frame& frame,
                                                          const Sample& sample);
  [[nodiscard]] const PlacedModules& modules_of(const Sample& sample);
  void add(std::string_view key, const std::string& value, Sample& sample);

  std::vector<VariableSpec> variables_;
  Unwinder& unwinder_;
  Diagnostics& diagnostics_;
  ModuleDataCache data_{diagnostics_};
  /// Null for an address outside the function.
  absl::flat_hash_map<SiteKey, std::unique_ptr<Site>> sites_;
  /// Those of the last address space that needed them.
  PlacedModules modules_;
  std::optional<std::uint64_t> modules_version_;
  /// By key, the hashes of the values that it has had.
  std::map<std::string, absl::flat_hash_set<std::size_t>, std::less<>> seen_;
  std::deque<std::string> texts_;
};

}  // namespace regprof
