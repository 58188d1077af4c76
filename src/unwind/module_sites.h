#pragma once

#include "base/prefetch.h"
#include "unwind/code/listing.h"
#include "unwind/site.h"
#include "unwind/unwind_tables.h"

namespace regprof::unwind {

/// Works out the sites of one ELF module: from landmarks first, then from tables, and last by reading the code.
class ModuleSites {
 public:
  /// `elf` is the module's file, little-endian and for `abi`.
  ModuleSites(const Module& module, const ElfFile& elf, const AbiInfo& abi, StepPool& pool);

  [[nodiscard]] const AbiInfo& abi() const { return *code_.abi; }

  /// For a `describe` that may follow.
  void prefetch_code(CodePosition position) const { prefetch(code_.image, position); }

  /// `at_call` says that `position` is a return address. On arm32 only those have a Thumb bit.
  [[nodiscard]] Site describe(CodePosition position, bool at_call);
  /// What the code itself says, for where a table has led to a bad frame. Null unless it surely returns.
  [[nodiscard]] const Step* second_opinion(CodePosition position, bool at_call);
  [[nodiscard]] std::optional<Range<FileOffset>> function_range(FileOffset offset);

 private:
  struct Place {
    CodePosition position;
    bool at_call;
    /// Of the instruction itself, or of the call.
    ElfAddress address;
  };

  /// For a return address that follows no call.
  Site describe_without_call(const Place& place);
  Site describe_frame(const Place& place);
  Site describe_go_frame(const Place& place);
  const Step* trampoline_step(FileOffset offset, bool at_call);
  bool starts_function(FileOffset offset);
  Site from_table(const Place& place, const CfiTable::Match& match);
  Site from_code(const Place& place);
  /// The step at a PC where the table is known to be silent or wrong. Null where the table holds.
  const Step* correct_table(const Place& place, const CfiTable::Match& match);

  /// `place.position` with the Thumb bit that it most likely has.
  CodePosition with_instruction_set(const Place& place);
  bool is_program() const;
  bool is_in_entry_code(const Place& place);
  bool is_in_linker_code(ElfAddress address) const;
  Listing& listing();

  const Module& module_;
  const ElfFile& elf_;
  Code code_;
  StepPool& pool_;
  UnwindTables tables_;
  bool is_go_;
  std::optional<Listing> listing_;
  std::optional<Range<FileOffset>> entry_code_;
};

}  // namespace regprof::unwind
