#include "stream/probe_arguments.h"

#include <algorithm>

#include "attribute/user_stack.h"
#include "elf/elf_file.h"
#include "model/module.h"

namespace regprof {
namespace {

/// None if a register was not sampled.
std::optional<std::uint64_t> operand_value(const UsdtArgument& argument, const RegisterSet& registers) {
  std::uint64_t sum = argument.displacement;
  for (const auto& [view, scale] : {std::pair(argument.base, std::uint64_t{1}), {argument.index, argument.scale}}) {
    if (!view) continue;
    const std::optional<std::uint64_t> whole = registers.get(view->reg);
    if (!whole) return std::nullopt;
    sum += view->of(*whole) * scale;
  }
  return sum;
}

ProbeArgument read_probe_argument(const UsdtArgument& argument, const RegisterSet& registers,
                                  const SampleMemory& memory) {
  using enum ProbeArgument::State;
  const auto unknown = [&](ProbeArgument::State why) { return ProbeArgument{why, 0, argument.text}; };
  const bool is_in_memory = argument.kind == UsdtArgument::Kind::memory;
  if (argument.is_float) return unknown(floating_point);
  if (argument.kind == UsdtArgument::Kind::unsupported) return unknown(unreadable);
  if (!argument.symbol.empty()) return unknown(is_in_memory ? memory_not_copied : unreadable);
  const std::optional<std::uint64_t> operand = operand_value(argument, registers);
  if (!operand) return unknown(unreadable);
  if (!is_in_memory) return {known, argument.extended(*operand)};

  const Bytes bytes = memory.at({*operand & registers.info().pointer_mask()}, argument.size);
  if (bytes.empty()) return unknown(memory_not_copied);
  std::uint64_t bits = 0;
  for (unsigned index = 0; index < argument.size; ++index) {
    bits |= std::to_integer<std::uint64_t>(bytes[index]) << (8 * index);
  }
  return {known, argument.extended(bits)};
}

}  // namespace

const std::vector<UsdtArgument>* ProbeArgumentReader::arguments_at(const Frame& frame) {
  const ElfFile* elf = frame.module != nullptr ? frame.module->elf() : nullptr;
  if (elf == nullptr || !elf->abi() || elf->byte_order() != std::endian::little) return nullptr;
  const auto [entry, is_new] = sites_.try_emplace(frame.module);
  Sites& sites = entry->second;
  for (const UsdtProbe& probe : is_new ? usdt_probes(*elf) : std::vector<UsdtProbe>{}) {
    if (const std::optional<FileOffset> offset = elf->offset_of(probe.address)) {
      sites.try_emplace(offset->value, parse_usdt_arguments(probe.arguments, *elf->abi()));
    }
  }
  const auto site = sites.find(frame.offset.value);
  return site != sites.end() ? &site->second : nullptr;
}

void ProbeArgumentReader::read(Sample& sample) {
  // Those words are no arguments here, and the recording keeps no more of the stack than was asked for.
  sample.stack_arguments.clear();
  const auto leaf = std::ranges::find(sample.frames, nullptr, &Frame::script);
  const std::vector<UsdtArgument>* arguments = leaf != sample.frames.end() ? arguments_at(*leaf) : nullptr;
  if (arguments == nullptr || !sample.user_regs) return;
  const SampleMemory memory = memory_of(*sample.raw, *sample.user_regs);
  std::vector<ProbeArgument>& values = sample.probe_arguments.emplace();
  values.reserve(arguments->size());
  for (const UsdtArgument& argument : *arguments)
    values.push_back(read_probe_argument(argument, *sample.user_regs, memory));
}

}  // namespace regprof
