// A compiler wants to know how often each instruction ran. Branch records say so: every instruction between two taken
// branches ran once. Samples measure time instead, and pile up behind slow instructions. But all instructions of a
// basic block run equally often, so the block's samples are spread over them evenly. A function's first block then
// tells how often it was called, and the stacks of its samples tell from where.

#include "export/pgo/execution_counts.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>

#include "analysis/fields/code/function_code.h"
#include "export/pprof_layout.h"

namespace regprof {
namespace {

/// One sample in a block of this many instructions still counts.
constexpr double kCountsPerSample = 100;

/// Decodes the functions of a module as addresses in them are asked for.
class FunctionTable {
 public:
  struct Hit {
    CountedFunction* function = nullptr;
    ElfAddress address;

    /// Valid until another is asked for.
    [[nodiscard]] CountedInstruction& instruction() const { return *function->instruction_at(address); }
  };

  explicit FunctionTable(const Module& module) : module_(module) {
    if (module.elf()->abi() == Abi::x86_64 || module.elf()->abi() == Abi::arm64) image_.emplace(*module.elf());
  }

  /// None outside every function.
  std::optional<Hit> find(FileOffset offset) {
    const std::optional<ElfAddress> address = module_.elf()->address_of(offset);
    const Symbol* symbol = address ? module_.symbols().find(*address) : nullptr;
    if (symbol == nullptr || symbol->is_plt_stub || !symbol->range.contains(*address)) return std::nullopt;
    const auto [entry, is_new] = functions.try_emplace(symbol->range.start, CountedFunction{symbol});
    if (is_new && !decode(entry->second)) undecoded_.insert(&entry->second);
    if (undecoded_.contains(&entry->second)) note_address(entry->second, *address);
    return Hit{&entry->second, *address};
  }

  CountedFunctions functions;

 private:
  bool decode(CountedFunction& function) const {
    if (!image_) return false;
    const fields::FunctionCode code =
        fields::read_function_code(*image_, {&function.symbol->range, 1}, [](ElfAddress) { return false; });
    for (std::size_t id = 0; id < code.operations.size(); ++id) {
      const fields::Operation& operation = code.operations[id];
      const bool follows_branch = id > 0 && code.operations[id - 1].flow == fields::Flow::branch;
      function.instructions.push_back(
          {operation.address, operation.flow, operation.target, code.is_target[id] || follows_branch});
    }
    return !function.instructions.empty();
  }

  /// It could be a call, to anywhere.
  static void note_address(CountedFunction& function, ElfAddress address) {
    const auto place = std::ranges::lower_bound(function.instructions, address, {}, &CountedInstruction::address);
    if (place == function.instructions.end() || place->address != address)
      function.instructions.insert(place, {address, fields::Flow::call});
  }

  const Module& module_;
  std::optional<fields::Image> image_;
  absl::flat_hash_set<const CountedFunction*> undecoded_;
};

/// A stack can skip a function that made a tail call, and then shows a callee that the instruction never calls.
bool can_call(const CountedInstruction& instruction, const Symbol& callee) {
  return instruction.flow != fields::Flow::next && instruction.flow != fields::Flow::stop &&
         instruction.target.value_or(callee.range.start) == callee.range.start;
}

/// Gives each block its samples per instruction, unless its calls show that it ran more often.
void spread_over_blocks(CountedFunction& function) {
  for (auto first = function.instructions.begin(); first != function.instructions.end();) {
    const std::span block(
        first, std::find_if(first + 1, function.instructions.end(), std::mem_fn(&CountedInstruction::starts_block)));
    double samples = 0;
    std::uint64_t count = 0;
    for (const CountedInstruction& instruction : block) {
      samples += instruction.samples;
      std::uint64_t calls = 0;
      for (const auto& [callee, times] : instruction.callees) calls += times;
      count = std::max(count, calls);
    }
    count = std::max(
        count, static_cast<std::uint64_t>(std::ceil(kCountsPerSample * samples / static_cast<double>(block.size()))));
    for (CountedInstruction& instruction : block) instruction.count = count;
    first += std::ssize(block);
  }
  const CountedInstruction* entry = function.instruction_at(function.symbol->range.start);
  function.entries = std::max<std::uint64_t>(entry != nullptr ? entry->count : 0, 1);
}

/// By StackId: the samples with exactly that stack, each scaled by its weight.
std::vector<double> samples_by_stack(const Profile& profile, const ProfileMeasure& measure) {
  const auto mean_weight = static_cast<double>(std::max<std::int64_t>(mean_period(measure), 1));
  std::vector<double> samples(profile.stacks.size());
  for (const ProfileRow& row : profile.rows)
    samples[without_script_leaves(profile, row.stack)] +=
        static_cast<double>(measure.amount_of(row).weight) / mean_weight;
  return samples;
}

}  // namespace

StackId without_script_leaves(const Profile& profile, StackId stack) {
  while (stack != kEmptyStack &&
         profile.functions[profile.chain(profile.stacks[stack].frame).back().function].is_script())
    stack = profile.stacks[stack].caller;
  return stack;
}

CountedInstruction* CountedFunction::instruction_at(ElfAddress address) {
  const auto next = std::ranges::upper_bound(instructions, address, {}, &CountedInstruction::address);
  return next != instructions.begin() ? &next[-1] : nullptr;
}

CountedFunctions count_from_samples(const Profile& profile, const ProfileMeasure& measure, ModuleId id,
                                    const Module& module) {
  FunctionTable table(module);
  const auto leaf_of = [&](StackId stack) -> std::optional<FunctionTable::Hit> {
    if (stack == kEmptyStack || profile.frames[profile.stacks[stack].frame].module != id) return std::nullopt;
    return table.find(FileOffset{offset_in_call(profile.frames[profile.stacks[stack].frame])});
  };
  // By callee, then by the caller and its address: the callee's own samples under that call.
  std::map<CountedFunction*, std::map<std::pair<CountedFunction*, ElfAddress>, double>> calls;
  const std::vector<double> samples = samples_by_stack(profile, measure);
  std::vector<bool> is_measured(samples.size());
  // A caller comes before its callees.
  for (auto stack = static_cast<StackId>(samples.size() - 1); stack != kEmptyStack; --stack) {
    if (samples[stack] == 0 && !is_measured[stack]) continue;
    const StackId caller = without_script_leaves(profile, profile.stacks[stack].caller);
    is_measured[caller] = true;
    const std::optional<FunctionTable::Hit> hit = leaf_of(stack);
    if (!hit) continue;
    hit->instruction().samples += samples[stack];
    const std::optional<FunctionTable::Hit> site = leaf_of(caller);
    if (site && can_call(site->instruction(), *hit->function->symbol))
      calls[hit->function][{site->function, site->instruction().address}] += samples[stack];
  }

  for (auto& [start, function] : table.functions) spread_over_blocks(function);
  for (const auto& [callee, sites] : calls) {
    double all = 0;
    for (const auto& [site, own] : sites) all += own;
    for (const auto& [site, own] : sites) {
      const double times = all == 0 ? 0 : static_cast<double>(callee->entries) * own / all;
      site.first->instruction_at(site.second)->callees[callee->symbol] =
          std::max<std::uint64_t>(static_cast<std::uint64_t>(times), 1);
    }
  }
  for (auto& [start, function] : table.functions) spread_over_blocks(function);
  return std::move(table.functions);
}

CountedFunctions count_from_branches(const ModuleBranches& branches, const Module& module) {
  constexpr FunctionTable::Hit kNowhere;
  FunctionTable table(module);
  for (const auto& [ends, taken] : branches.taken) {
    const std::optional<FunctionTable::Hit> to = table.find(ends.second);
    const FunctionTable::Hit from = ends.first ? table.find(*ends.first).value_or(kNowhere) : kNowhere;
    CountedInstruction* branch = from.function != nullptr ? &from.instruction() : nullptr;
    if (!to) continue;
    if (to->address != to->function->symbol->range.start) {
      const bool is_return = branch == nullptr || branch->flow == fields::Flow::stop;
      const CountedInstruction* before = to->function->instruction_at(to->address - 1);
      if (is_return && before != nullptr && before->flow == fields::Flow::call)
        to->instruction().fall_throughs += taken.count;
      continue;
    }
    // A loop can start at a function's first instruction.
    if (branch != nullptr && from.function == to->function && branch->flow != fields::Flow::call) continue;
    to->function->entries += taken.count;
    if (branch != nullptr) branch->callees[to->function->symbol] += taken.count;
  }
  for (const auto& [ends, count] : branches.runs) {
    const std::optional<FunctionTable::Hit> first = table.find(ends.first);
    const std::optional<FunctionTable::Hit> last = table.find(ends.second);
    if (!first || !last || first->function != last->function) continue;
    const std::span run(&first->instruction(), &last->instruction() + 1);
    // No code runs through a jump, so such records are not consecutive: an interrupt came between them.
    const auto leaves = [](const CountedInstruction& instruction) {
      return instruction.flow == fields::Flow::jump || instruction.flow == fields::Flow::stop;
    };
    if (std::ranges::any_of(run.first(run.size() - 1), leaves)) continue;
    for (CountedInstruction& instruction : run) instruction.count += count;
    for (CountedInstruction& instruction : run.subspan(1)) instruction.fall_throughs += count;
  }
  return std::move(table.functions);
}

}  // namespace regprof
