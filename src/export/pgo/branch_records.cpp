#include "export/pgo/branch_records.h"

namespace regprof {

void BranchRecords::add(const Sample& sample) {
  // With a filter for calls or conditions, or as a call stack, other branches were taken between two records.
  if ((sample.event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_ANY) == 0) return;
  const Module* current = nullptr;
  ModuleBranches* counts = nullptr;
  // The newest is first.
  for (std::size_t index = 0; index < sample.branches.size(); ++index) {
    const Frame& from = sample.branches[index].from.frame;
    const Frame& to = sample.branches[index].to.frame;
    if (to.module == nullptr) continue;
    if (std::exchange(current, to.module) != to.module) counts = &modules_[{current->path(), current->build_id()}];
    ModuleBranches::Taken& taken =
        counts->taken[{from.module == to.module ? std::optional(from.offset) : std::nullopt, to.offset}];
    ++taken.count;
    taken.mispredicted += sample.raw->branches.entries[3 * index + 2] & 1;
    if (index == 0) continue;
    const Frame& next = sample.branches[index - 1].from.frame;
    if (next.module == to.module && to.offset <= next.offset) ++counts->runs[{to.offset, next.offset}];
  }
}

const ModuleBranches* BranchRecords::of(const ProfileModule& module) const {
  const auto found = modules_.find(std::pair(module.path, module.build_id));
  return found != modules_.end() && !found->second.runs.empty() ? &found->second : nullptr;
}

}  // namespace regprof
