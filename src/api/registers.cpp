#include "regprof/registers.h"

#include "abi/perf_slots.h"
#include "api/conversions.h"

namespace regprof::inline v1 {

AbiDescription describe_abi(Abi abi) {
  const AbiInfo& info = abi_info(abi);
  AbiDescription description{.pointer_bytes = info.pointer_bytes,
                             .program_counter = info.registers[info.pc].name,
                             .stack_pointer = info.registers[info.sp].name};
  for (const RegisterInfo& reg : info.registers) {
    const auto number = static_cast<unsigned>(description.registers.size());
    description.registers.push_back(
        {reg.name, reg.perf_slot, number <= info.pc ? std::optional(number) : std::nullopt});
  }
  for (const Register reg : info.argument_registers) description.argument_registers.push_back(info.registers[reg].name);
  return description;
}

Registers Registers::from_perf(Abi kernel, Abi task, std::uint64_t mask, std::span<const std::uint64_t> values) {
  return RegistersAccess::to_public(registers_from_slots(kernel, task, mask, Words(values)));
}

std::optional<std::uint64_t> Registers::get(std::string_view name) const {
  const Register reg = abi_info(abi_).require_register(name);
  return (known_ >> reg & 1) != 0 ? std::optional(values_[reg]) : std::nullopt;
}

void Registers::set(std::string_view name, std::uint64_t value) {
  const Register reg = abi_info(abi_).require_register(name);
  values_[reg] = value & abi_info(abi_).pointer_mask();
  known_ |= std::uint64_t{1} << reg;
}

}  // namespace regprof::inline v1
