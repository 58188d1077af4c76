#include "doctor/planted.h"

#include <fmt/format.h>

namespace regprof::doctor {

void PlantedValues::require_registers(const RawRegisters& raw, std::uint64_t pc, std::string_view set) const {
  const auto wrong = [&](const std::string& what) {
    return EarlyFinding(Status::failed, fmt::format("in the {} of an {} task, {}", set, name(program.abi), what),
                        std::string(remedy));
  };
  RegisterSet planted = program.registers;
  const AbiInfo& info = planted.info();
  planted.set(info.pc, pc);
  const std::uint64_t abi_word = info.pointer_bytes == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32;
  if (raw.abi != abi_word) throw wrong(fmt::format("the ABI word is {} and not {}", raw.abi, abi_word));

  const RegisterSet sampled = registers_of(raw, program.abi);
  for (Register reg = 0; reg < static_cast<Register>(info.registers.size()); ++reg) {
    if (!planted.has(reg) || sampled.get(reg) == planted.get(reg)) continue;
    const std::string value = sampled.has(reg) ? fmt::format("{:#x}", *sampled.get(reg)) : "missing";
    throw wrong(fmt::format("{} is {} and not {:#x}", info.registers[reg].name, value, *planted.get(reg)));
  }
}

void PlantedValues::require_stack(Bytes stack) const {
  if (text_of(stack).starts_with(PlantedProgram::kStack)) return;
  throw EarlyFinding(Status::failed,
                     fmt::format("the stack bytes of an {} task are {}", name(program.abi),
                                 stack.empty() ? "missing" : "not those at its sp"),
                     std::string(remedy));
}

}  // namespace regprof::doctor
