#pragma once

#include "runtimes/go/pclntab.h"
#include "unwind/runtime_rules.h"

namespace regprof::go {

/// Unwinds one Go binary: by pclntab where it has no .debug_frame, and by name at the functions that switch stacks.
class GoFileRules final : public unwind::FileRules {
 public:
  GoFileRules(const Module& module, const AbiInfo& abi)
      : module_(module), abi_(abi), table_(Pclntab::of(*module.elf())) {}

  std::optional<unwind::CfiTable::Match> find(ElfAddress address, unwind::StepPool& pool) override;
  std::optional<Range<ElfAddress>> function_range(ElfAddress address) override;
  unwind::Site describe(const unwind::Place& place, unwind::NativeRules& native) override;
  std::optional<unwind::Site> describe_planted(const unwind::Place& place, unwind::NativeRules& native) override;
  std::optional<StackEnd> leave(const unwind::WalkSoFar& walk, const unwind::Step* step) override;
  bool completes(const Frame& last, std::span<const Frame> callers) override;

 private:
  const Module& module_;
  const AbiInfo& abi_;
  std::optional<Pclntab> table_;
};

}  // namespace regprof::go
