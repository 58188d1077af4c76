#pragma once

#include <map>

#include "analysis/fields/access.h"
#include "analysis/fields/flow/function_variables.h"
#include "unwind/step_pool.h"
#include "unwind/unwind_tables.h"

namespace regprof::fields {

/// A function's instructions, and what each accesses.
struct FunctionFields {
  FunctionCode code;
  /// By OperationId.
  std::vector<Access> accesses;
  /// By OperationId: the variables in registers, the innermost scope's last.
  std::vector<std::vector<std::pair<Register, std::string_view>>> variables;
  bool has_debug_info = false;
};

/// Finds the fields of one module's instructions. Each function is analysed when it is first asked for.
class ModuleFields {
 public:
  /// Null unless the module has its file, which is for x86-64 or arm64. The module outlives the result.
  [[nodiscard]] static std::unique_ptr<ModuleFields> open(const Module& module);
  explicit ModuleFields(const Module& module);

  struct Instruction {
    const FunctionFields* function;
    OperationId id;
  };
  /// None unless one starts at `address`, in a function whose extent is known.
  [[nodiscard]] std::optional<Instruction> instruction_at(ElfAddress address);
  /// For an access whose address is known. None outside the module's variables.
  [[nodiscard]] std::optional<Access> global_access(ElfAddress address, std::uint32_t size);

  [[nodiscard]] ModuleData& data() { return data_; }

 private:
  [[nodiscard]] std::optional<Range<ElfAddress>> extent_at(ElfAddress address);
  [[nodiscard]] std::vector<Range<ElfAddress>> parts_by_jumps(Range<ElfAddress> own);
  [[nodiscard]] FrameRule frame_rule_at(ElfAddress address);
  [[nodiscard]] FunctionFields analyse(std::optional<Dwarf_Die> die, std::span<const Range<ElfAddress>> parts);
  [[nodiscard]] Access named(const FieldPath& path);

  ModuleData data_;
  std::unique_ptr<unwind::UnwindTables> tables_;
  unwind::StepPool steps_;
  /// By the start of their first part.
  std::map<ElfAddress, FunctionFields> functions_;
  absl::flat_hash_map<ElfAddress, std::optional<Instruction>> instructions_;
};

}  // namespace regprof::fields
