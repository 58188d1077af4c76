#include "runtimes/php/native_frames.h"

#include <absl/container/flat_hash_map.h>

#include "base/text/text.h"
#include "runtimes/php/builds.h"
#include "unwind/code/landmarks.h"

namespace regprof::php {
namespace {

std::optional<unwind::Step> cfi_step_at(const ElfFile& elf, const AbiInfo& abi, ElfAddress address) {
  std::optional<unwind::CfiTable> table = unwind::CfiTable::eh_frame(elf, abi);
  unwind::StepPool pool;
  const auto match = table ? table->find(address, pool) : std::nullopt;
  return match && match->step != nullptr ? std::optional(*match->step) : std::nullopt;
}

/// The step out of execute_ex once it has made its frame. None for a file that is not PHP.
std::optional<unwind::Step> loop_step(const Module& module, const AbiInfo& abi) {
  constexpr std::uint64_t kMostPrologueBytes = 64;
  constexpr std::size_t kMostFiles = 64;
  // A runtime has no state of its own, and to find the symbol costs more than a whole walk.
  thread_local absl::flat_hash_map<std::string, std::optional<unwind::Step>> by_file;
  const ElfFile* elf = module.elf();
  if (elf == nullptr) return std::nullopt;
  if (by_file.size() == kMostFiles) by_file.clear();
  const auto [entry, is_new] = by_file.try_emplace(module.build_id().hex() + module.path());
  if (const auto loop = is_new ? find_loop(*elf) : std::nullopt) {
    std::optional<unwind::Step> step = cfi_step_at(*elf, abi, loop->start + kMostPrologueBytes);
    // Expressions would point into a file that may be closed, and a compiler writes none here.
    if (step) step->expressions = {};
    entry->second = step;
  }
  return entry->second;
}

/// Before 8.4, the JIT's code lowers sp for a call's arguments, and to save every register as it leaves a trace.
/// Raises the step's CFA by as much as it takes to find a return address into PHP.
void allow_for_lowered_sp(const unwind::WalkSoFar& walk, const Module& php, unwind::Step& step) {
  const AbiInfo& abi = walk.state.abi();
  if (step.cfa.source != abi.sp || step.return_address.kind != unwind::Rule::Kind::saved) return;
  for (const std::int32_t lowered : {0, 8, 16, 32, 256}) {
    const auto slot =
        static_cast<std::uint64_t>(std::int64_t{lowered} + step.cfa.operand + step.return_address.operand);
    const Address caller{walk.state.read(walk.state.sp() + slot).value_or(0)};
    const Mapping* mapping = walk.space.find(caller);
    if (mapping == nullptr || mapping->module != &php) continue;
    if (!unwind::follows_call({&abi, php.elf()->bytes()}, mapping->offset_of(caller).value)) continue;
    step.cfa.operand += lowered;
    return;
  }
}

}  // namespace

bool is_opcache_code(const Module* module) {
  return unwind::is_jit_code(module) &&
         (module->path().starts_with("/dev/zero") || module->path().starts_with("/anon_hugepage"));
}

std::optional<unwind::JitStep> step_out_of_opcache_code(const unwind::WalkSoFar& walk) {
  if (!is_opcache_code(walk.frames.back().module)) return std::nullopt;
  for (const Mapping& mapping : walk.space.mappings()) {
    if (mapping.module == nullptr || base_name(mapping.module->path()).find("php") == std::string_view::npos) continue;
    std::optional<unwind::Step> step = loop_step(*mapping.module, walk.state.abi());
    if (!step) continue;
    step->via = Via::prologue;
    allow_for_lowered_sp(walk, *mapping.module, *step);
    return unwind::JitStep{*step, unwind::JitStep::Proof::rest_of_walk};
  }
  return std::nullopt;
}

std::optional<VmRegisters> vm_registers_at(const ScriptContext& context, std::size_t index) {
  unwind::FrameState state(context.task.registers, context.task.memory);
  for (const Frame& frame : context.natives.first(index)) {
    const ElfFile* elf = frame.module != nullptr ? frame.module->elf() : nullptr;
    const std::optional<ElfAddress> address = elf != nullptr ? elf->address_of(frame.lookup_offset()) : std::nullopt;
    const std::optional<unwind::Step> step = address ? cfi_step_at(*elf, state.abi(), *address) : std::nullopt;
    if (!step || !state.apply(*step, frame.is_return_address)) return std::nullopt;
  }
  // DWARF numbers them as they are named: x27 and x28, or r14 and r15.
  const bool is_arm = state.abi().abi == Abi::arm64;
  const std::optional<std::uint64_t> execute_data = state.get(is_arm ? 27 : 14);
  const std::optional<std::uint64_t> opline = state.get(is_arm ? 28 : 15);
  if (!execute_data || !opline || state.sp() != context.natives[index].sp.value) return std::nullopt;
  return VmRegisters{*execute_data, *opline};
}

}  // namespace regprof::php
