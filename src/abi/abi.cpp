#include "abi/abi.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include "base/text/text.h"
#include "regprof/error.h"

namespace regprof {

std::optional<Register> AbiInfo::find_register(std::string_view name) const {
  const std::string wanted = lower_case(name);
  if (wanted.empty()) return std::nullopt;
  for (std::size_t reg = 0; reg < registers.size(); ++reg) {
    if (registers[reg].name == wanted || registers[reg].alias == wanted) return static_cast<Register>(reg);
  }
  return std::nullopt;
}

Register AbiInfo::require_register(std::string_view register_name) const {
  if (const auto reg = find_register(register_name)) return *reg;
  std::vector<std::string_view> names;
  names.reserve(registers.size());
  for (const RegisterInfo& info : registers) names.push_back(info.name);
  throw UsageError(fmt::format("{} has no register '{}'", name(abi), register_name),
                   fmt::format("Its registers are: {}.", join(names, " ")));
}

std::optional<Abi> abi_of_machine(std::string_view machine) {
  if (machine == "x86_64" || machine == "amd64") return Abi::x86_64;
  if (machine == "x86" || (machine.starts_with('i') && machine.ends_with("86"))) return Abi::x86_32;
  // "armv8l" is what an arm64 kernel calls itself to a 32-bit process.
  if (machine.starts_with("aarch64") || machine == "arm64" || machine == "armv8l") return Abi::arm64;
  if (machine.starts_with("arm")) return Abi::arm32;
  return std::nullopt;
}

std::optional<Abi> running_kernel_abi() {
  utsname system{};
  return uname(&system) == 0 ? abi_of_machine(system.machine) : std::nullopt;
}

}  // namespace regprof
