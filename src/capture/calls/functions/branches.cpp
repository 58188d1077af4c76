#include "capture/calls/functions/branches.h"

#include "elf/elf_file.h"
#include "unwind/code/listing.h"

namespace regprof {
namespace {

struct BranchTargets {
  std::set<ElfAddress> of_jumps;
  std::set<ElfAddress> of_calls;
};

enum class Reach : std::uint8_t { whole_function, until_first_condition };

/// Follows the branches from the entry, so that it reads no data as code.
BranchTargets branch_targets(const ElfFile& elf, const Symbol& function, Reach reach) {
  using unwind::Flow;
  BranchTargets targets;
  const std::optional<FileOffset> start = elf.offset_of(function.range.start);
  if (!start || !elf.abi()) return targets;
  unwind::Listing listing({&abi_info(*elf.abi()), elf.bytes()});
  const auto address_of = [&](unwind::CodePosition position) {
    return function.range.start + (listing.code().offset_of(position) - start->value);
  };
  std::set<unwind::CodePosition> seen;
  for (std::vector<unwind::CodePosition> pending{start->value + (function.is_thumb ? 1 : 0)}; !pending.empty();) {
    const unwind::CodePosition position = pending.back();
    pending.pop_back();
    if (!function.range.contains(address_of(position)) || !seen.insert(position).second) continue;
    const unwind::Instruction instruction = listing.at(position);
    if (instruction.otherwise && reach == Reach::until_first_condition) break;
    const Flow flow = instruction.flow;
    if (flow == Flow::call && instruction.target) targets.of_calls.insert(address_of(*instruction.target));
    for (const auto& target : {flow == Flow::jump ? instruction.target : std::nullopt, instruction.otherwise}) {
      if (!target) continue;
      targets.of_jumps.insert(address_of(*target));
      pending.push_back(*target);
    }
    if (flow == Flow::next || flow == Flow::padding || flow == Flow::call)
      pending.push_back(position + instruction.size);
  }
  return targets;
}

}  // namespace

bool jumps_back_to_entry(const Module& module, const Symbol& function) {
  return branch_targets(*module.elf(), function, Reach::whole_function).of_jumps.contains(function.range.start);
}

std::set<ElfAddress> unconditional_targets(const Module& module, const Symbol& function) {
  BranchTargets targets = branch_targets(*module.elf(), function, Reach::until_first_condition);
  targets.of_jumps.merge(targets.of_calls);
  return std::move(targets.of_jumps);
}

}  // namespace regprof
