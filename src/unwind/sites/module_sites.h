#pragma once

#include "base/prefetch.h"
#include "unwind/code/listing.h"
#include "unwind/sites/site.h"
#include "unwind/unwind_tables.h"

namespace regprof::unwind {

/// Works out the sites of one ELF module: from landmarks first, then from tables, and last by reading the code.
class ModuleSites final : public NativeRules {
 public:
  /// `tables` are the module's, and outlive this object.
  ModuleSites(const Module& module, UnwindTables& tables);

  [[nodiscard]] const AbiInfo& abi() const { return *code_.abi; }
  /// For a `describe` that may follow.
  void prefetch_code(CodePosition position) const { prefetch(code_.image, position); }

  /// `at_call` says that `position` is a return address. On arm32 only those have a Thumb bit.
  [[nodiscard]] Site describe(CodePosition position, bool at_call);
  /// The step by the instructions alone, for where a table has led to a bad frame. Null unless they surely return.
  [[nodiscard]] const Step* step_by_code(CodePosition position, bool at_call);

 private:
  [[nodiscard]] const Code& code() const override { return code_; }
  Site describe_frame(const Place& place) override;
  Site describe_by_code(const Place& place) override;
  const Step* intern(const Step& step) override { return pool_.intern(step); }

  /// For a return address that follows no call.
  Site describe_without_call(const Place& place);
  Site describe_by_table(const Place& place, const CfiTable::Match& match);
  const Step* trampoline_step(FileOffset offset, bool at_call);
  bool starts_function(FileOffset offset);
  /// The step at a PC where the table is known to be silent or wrong. Null where the table holds.
  const Step* correct_table(const Place& place, const CfiTable::Match& match);
  /// `place.position` with the Thumb bit that it most likely has.
  CodePosition with_instruction_set(const Place& place);
  [[nodiscard]] bool is_program() const;
  bool is_in_entry_code(const Place& place);
  [[nodiscard]] bool is_in_linker_code(ElfAddress address) const;
  Listing& listing();

  const Module& module_;
  const ElfFile& elf_;
  Code code_;
  UnwindTables& tables_;
  /// Steps can point into the module's file, so they go when it does.
  StepPool pool_;
  std::optional<Listing> listing_;
  std::optional<Range<FileOffset>> entry_code_;
};

}  // namespace regprof::unwind
