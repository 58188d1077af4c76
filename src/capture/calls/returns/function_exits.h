#pragma once

// Finds the instructions by which a function can end.
//
// Exception handlers and the cases of a switch are not reached by direct jumps, so each range of code is decoded from
// its start to its end. A jump to another range, which is a cold part or a tail call, adds that range. A uprobe in the
// middle of an instruction would corrupt the program, so the result counts only if the decoding ends exactly where each
// range does, and if every jump leads to the start of an instruction.

#include <map>
#include <optional>
#include <vector>

#include "model/module.h"
#include "unwind/code/listing.h"
#include "unwind/step_pool.h"
#include "unwind/unwind_tables.h"

namespace regprof {

/// At each of these, sp and the return address are as they were at the entry.
struct FunctionExits {
  /// Its own, and those of the functions in its file that it tail-calls.
  std::vector<FileOffset> returns;
  /// Jumps back to its entry.
  std::vector<FileOffset> restarts;
  /// Jumps through the PLT or a pointer, after which only the return address shows the end.
  std::vector<FileOffset> jumps;
};

/// Reads one module's code. The module outlives it.
class ExitFinder {
 public:
  /// `module` has an ELF file of one of the ABIs.
  explicit ExitFinder(const Module& module);

  /// None if the function's extent is not known, or not all of it decodes.
  [[nodiscard]] const std::optional<FunctionExits>& exits_of(FileOffset entry);

  /// Whether the return address is where it is at an entry: at sp, or in the link register.
  [[nodiscard]] bool has_no_frame_at(FileOffset offset);
  [[nodiscard]] bool follows_call(FileOffset offset, bool is_thumb) const;
  /// Whether a jump of its function leads there, as it does to the end of `if (x) f();`. True if that cannot be told.
  [[nodiscard]] bool may_be_jumped_to(FileOffset offset);

 private:
  struct Sweep;

  [[nodiscard]] std::optional<Range<FileOffset>> range_around(FileOffset offset);
  /// None without unwind info.
  [[nodiscard]] std::optional<bool> table_has_no_frame_at(FileOffset offset);
  [[nodiscard]] bool is_stub(FileOffset offset) const;
  [[nodiscard]] unwind::Instruction instruction_at(FileOffset offset);
  [[nodiscard]] std::optional<Sweep> sweep_from(FileOffset entry, bool follows_tail_calls);
  bool sweep_range(Range<FileOffset> range, Sweep& sweep);
  void note_direct_jump(FileOffset at, FileOffset target, Sweep& sweep);
  [[nodiscard]] bool is_switch(FileOffset at, const unwind::Instruction& jump, Range<FileOffset> range) const;

  const Module& module_;
  std::unique_ptr<unwind::UnwindTables> tables_;
  unwind::StepPool steps_;
  unwind::Listing listing_;
  std::map<FileOffset, std::optional<FunctionExits>> exits_;
};

}  // namespace regprof
