#include "abi/perf_slots.h"

#include <array>
#include <bit>

namespace regprof {
namespace {

constexpr std::uint8_t kArm64VectorGranuleSlot = 46;

bool has_slot(std::uint64_t mask, std::uint8_t slot) { return (mask >> slot & 1) != 0; }

std::size_t position_of(std::uint64_t mask, std::uint8_t slot) {
  return static_cast<std::size_t>(std::popcount(mask & ((std::uint64_t{1} << slot) - 1)));
}

}  // namespace

std::uint8_t perf_slot(Abi kernel, Abi task, Register reg) {
  const AbiInfo& info = abi_info(task);
  // An arm64 kernel repeats a compat task's lr, sp and pc in its own slots. Only those are right on every version.
  if (kernel == Abi::arm64 && task == Abi::arm32) {
    const AbiInfo& native = abi_info(kernel);
    if (reg == info.pc) return native.registers[native.pc].perf_slot;
    if (reg == info.sp) return native.registers[native.sp].perf_slot;
    if (reg == info.link_register) return native.registers[*native.link_register].perf_slot;
  }
  return info.registers[reg].perf_slot;
}

RegisterSet registers_from_slots(Abi kernel, Abi task, std::uint64_t mask, Words values) {
  std::array<std::uint64_t, 64> by_slot;
  std::uint64_t unread = mask;
  for (std::size_t index = 0; unread != 0 && index < values.size(); ++index, unread &= unread - 1) {
    by_slot[static_cast<std::size_t>(std::countr_zero(unread))] = values[index];
  }
  std::uint64_t filled = mask & ~unread;
  constexpr std::uint8_t kCompatPcSlot = 15;
  const bool is_arm_compat = kernel == Abi::arm64 && task == Abi::arm32;
  if (is_arm_compat && has_slot(filled, kCompatPcSlot) && by_slot[kCompatPcSlot] == 0) {
    filled &= ~(std::uint64_t{1} << kCompatPcSlot);
  }

  RegisterSet registers(task);
  const std::span<const RegisterInfo> table = registers.info().registers;
  for (Register reg = 0; reg < static_cast<Register>(table.size()); ++reg) {
    std::uint8_t slot = table[reg].perf_slot;
    if (is_arm_compat && has_slot(mask, perf_slot(kernel, task, reg))) slot = perf_slot(kernel, task, reg);
    if (has_slot(filled, slot)) registers.set(reg, by_slot[slot]);
  }
  return registers;
}

std::vector<std::uint64_t> slots_from_registers(Abi kernel, std::uint64_t mask, const RegisterSet& registers) {
  std::vector<std::uint64_t> values(static_cast<std::size_t>(std::popcount(mask)));
  const std::span<const RegisterInfo> table = registers.info().registers;
  for (Register reg = 0; reg < static_cast<Register>(table.size()); ++reg) {
    for (const std::uint8_t slot : {table[reg].perf_slot, perf_slot(kernel, registers.abi(), reg)}) {
      if (has_slot(mask, slot)) values[position_of(mask, slot)] = registers.get(reg).value_or(0);
    }
  }
  return values;
}

std::uint64_t granted_slots(Abi kernel) {
  std::uint64_t mask = 0;
  for (const RegisterInfo& info : abi_info(kernel).registers) mask |= std::uint64_t{1} << info.perf_slot;
  return mask & ~optional_slots(kernel);
}

std::uint64_t optional_slots(Abi kernel) {
  return kernel == Abi::arm64 ? std::uint64_t{1} << kArm64VectorGranuleSlot : 0;
}

}  // namespace regprof
