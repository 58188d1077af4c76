#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "regprof/terms.h"

namespace regprof {

/// A register's index in its ABI's table. Up to and including the program counter it is also the DWARF number.
using Register = std::uint8_t;

inline constexpr std::size_t kMaxRegisters = 34;

struct RegisterInfo {
  std::string_view name;
  /// Its bit in `sample_regs_user` and `sample_regs_intr` on a kernel of the same ABI.
  std::uint8_t perf_slot;
  /// Another name that people and disassemblers use, such as "rax".
  std::string_view alias{};
};

/// Everything that differs between ABIs and can be said as data.
struct AbiInfo {
  Abi abi;
  std::uint8_t pointer_bytes;
  std::uint16_t elf_machine;
  /// Indexed by Register.
  std::span<const RegisterInfo> registers;
  Register pc;
  Register sp;
  Register frame_pointer;
  std::optional<Register> link_register;
  /// Bit N is set if a call preserves register N.
  std::uint64_t callee_saved;
  /// Where the first integer arguments are at a function's entry. The rest are on the stack.
  std::span<const Register> argument_registers;
  /// From sp at a function's entry to the first argument on the stack.
  std::uint8_t stack_arguments_offset;

  [[nodiscard]] constexpr std::uint64_t pointer_mask() const { return pointer_bytes == 8 ? UINT64_MAX : UINT32_MAX; }

  /// By name or alias, in any letter case.
  [[nodiscard]] std::optional<Register> find_register(std::string_view name) const;
  /// The same, or a UsageError that lists the valid names.
  [[nodiscard]] Register require_register(std::string_view register_name) const;
};

[[nodiscard]] const AbiInfo& abi_info(Abi abi);

/// The ABI of a kernel whose `uname -m` is `machine`. None for an architecture without a table.
[[nodiscard]] std::optional<Abi> abi_of_machine(std::string_view machine);
[[nodiscard]] std::optional<Abi> abi_of_elf_machine(std::uint16_t elf_machine);
/// The ABI of the kernel that this process runs on.
[[nodiscard]] std::optional<Abi> running_kernel_abi();

/// The ABI of 32-bit tasks on a `kernel` kernel.
[[nodiscard]] constexpr Abi compat_abi(Abi kernel) {
  return kernel == Abi::x86_64 || kernel == Abi::x86_32 ? Abi::x86_32 : Abi::arm32;
}

}  // namespace regprof
