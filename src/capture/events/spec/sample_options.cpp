// The parts of event_spec.h that choose what a sample holds.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "abi/perf_slots.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "capture/events/spec/event_spec.h"
#include "regprof/error.h"

namespace regprof {
namespace {

struct BranchWord {
  std::string_view name;
  std::uint64_t bits;
};

constexpr auto kBranchWords = std::to_array<BranchWord>({
    {"any", PERF_SAMPLE_BRANCH_ANY},
    {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},
    {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
    {"call", PERF_SAMPLE_BRANCH_CALL},
    {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},
    {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
    {"cond", PERF_SAMPLE_BRANCH_COND},
    {"stack", PERF_SAMPLE_BRANCH_CALL_STACK},
    {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX},
    {"in_tx", PERF_SAMPLE_BRANCH_IN_TX},
    {"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
    {"u", PERF_SAMPLE_BRANCH_USER},
    {"k", PERF_SAMPLE_BRANCH_KERNEL},
    {"hv", PERF_SAMPLE_BRANCH_HV},
    {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
    {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
    {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
    {"hw_index", PERF_SAMPLE_BRANCH_HW_INDEX},
    {"priv", PERF_SAMPLE_BRANCH_PRIV_SAVE},
});

/// The words that say where to record or what to keep, but not which branches.
constexpr std::uint64_t kBranchQualifiers = PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_NO_FLAGS |
                                            PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_TYPE_SAVE |
                                            PERF_SAMPLE_BRANCH_HW_INDEX | PERF_SAMPLE_BRANCH_PRIV_SAVE;

std::uint64_t slot_of_register_name(std::string_view register_name, Abi kernel) {
  for (const Abi task : {kernel, compat_abi(kernel)}) {
    const std::optional<Register> reg = abi_info(task).find_register(register_name);
    const std::uint64_t slot = reg ? std::uint64_t{1} << perf_slot(kernel, task, *reg) : 0;
    // x86-64 refuses i386's data segment registers.
    if (reg && (task == kernel || (slot & granted_slots(kernel)) != 0)) return slot;
  }
  throw UsageError(fmt::format("{} has no register '{}' that can be sampled", name(kernel), printable(register_name)),
                   fmt::format("The registers are {}; or say all.", register_choices(kernel)));
}

}  // namespace

std::uint64_t parse_branch_filter(std::string_view list) {
  std::uint64_t bits = 0;
  for (const std::string_view word : split(list, ',')) {
    const auto* const found = std::ranges::find(kBranchWords, lower_case(word), &BranchWord::name);
    if (found == kBranchWords.end()) {
      std::array<std::string_view, kBranchWords.size()> names;
      std::ranges::transform(kBranchWords, names.begin(), &BranchWord::name);
      throw UsageError(fmt::format("there is no branch filter '{}'", printable(word)),
                       fmt::format("The filters are {}.", join(names, ", ")));
    }
    bits |= found->bits;
  }
  return (bits & ~kBranchQualifiers) != 0 ? bits : bits | PERF_SAMPLE_BRANCH_ANY;
}

std::uint64_t parse_register_list(std::string_view list, Abi kernel) {
  std::uint64_t mask = 0;
  for (const std::string_view word : split(list, ',')) {
    if (word == "?")
      throw UsageError("name the registers to sample", "The registers are " + register_choices(kernel) + ".");
    mask |= lower_case(word) == "all" ? granted_slots(kernel) : slot_of_register_name(word, kernel);
  }
  return mask != 0 ? mask : granted_slots(kernel);
}

std::string register_choices(Abi kernel) {
  std::vector<RegisterInfo> registers(abi_info(kernel).registers.begin(), abi_info(kernel).registers.end());
  std::ranges::sort(registers, {}, &RegisterInfo::perf_slot);
  std::vector<std::string_view> names(registers.size());
  std::ranges::transform(registers, names.begin(), &RegisterInfo::name);
  return join(names, " ");
}

}  // namespace regprof
