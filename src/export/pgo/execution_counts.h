#pragma once

#include <map>
#include <vector>

#include "analysis/fields/code/operation.h"
#include "elf/symbol_table.h"
#include "export/pgo/branch_records.h"
#include "profile/profile_measure.h"

namespace regprof {

struct CountedInstruction {
  ElfAddress address;
  fields::Flow flow = fields::Flow::next;
  /// Of a direct call or jump.
  std::optional<ElfAddress> target;
  bool starts_block = true;
  /// The samples that hit it, as if all weighed the same.
  double samples = 0;
  /// How often it ran, on a scale that is common to one export.
  std::uint64_t count = 0;
  /// From branch records: how often the instruction before it ran straight into it, or was a call that returned.
  std::uint64_t fall_throughs = 0;
  /// How often it called each function, on the same scale.
  std::map<const Symbol*, std::uint64_t> callees{};
};

struct CountedFunction {
  const Symbol* symbol = nullptr;
  /// In address order. Without a decoder for the ABI, it has only those that were seen.
  std::vector<CountedInstruction> instructions;
  /// How often it was called.
  std::uint64_t entries = 0;

  /// The one that holds `address`, or null.
  [[nodiscard]] CountedInstruction* instruction_at(ElfAddress address);
};

/// By their addresses.
using CountedFunctions = std::map<ElfAddress, CountedFunction>;

/// The stack from its innermost machine code on. A script's frames stand before the interpreter's that run them.
[[nodiscard]] StackId without_script_leaves(const Profile& profile, StackId stack);

/// Estimates the counts from the samples of `measure` in the module `id`, whose file `module` is.
[[nodiscard]] CountedFunctions count_from_samples(const Profile& profile, const ProfileMeasure& measure, ModuleId id,
                                                  const Module& module);
[[nodiscard]] CountedFunctions count_from_branches(const ModuleBranches& branches, const Module& module);

}  // namespace regprof
