#pragma once

// USDT probes, which <sys/sdt.h> lists in the section .note.stapsdt. Each site is a nop in the code, and its note says
// where the arguments are at that instruction.

#include <optional>
#include <string>
#include <vector>

#include "abi/register_view.h"
#include "base/address.h"

namespace regprof {

class ElfFile;

/// One site. A probe has several if the source has, or if the compiler has copied its code.
struct UsdtProbe {
  std::string provider;
  std::string name;
  ElfAddress address;
  /// A counter that a tracer must raise, since the code may skip the site while it is zero.
  std::optional<ElfAddress> semaphore;
  /// As the compiler wrote them, such as "8@%rbx -4@112(%rsp)".
  std::string arguments;
};

/// In address order, without the sites whose code the linker has dropped.
[[nodiscard]] std::vector<UsdtProbe> usdt_probes(const ElfFile& elf);

/// Null if no site of `probes`, which are in address order, is at that address.
[[nodiscard]] const UsdtProbe* find_usdt_probe(const std::vector<UsdtProbe>& probes, ElfAddress address);

/// Where one argument is. Its operand is `base + index * scale + displacement`, without the registers that it lacks.
struct UsdtArgument {
  enum class Kind : std::uint8_t {
    unsupported,  ///< Such as a vector register, or a thread-local.
    value,        ///< The operand is the value: a constant, or a register.
    memory,       ///< The operand is the value's address.
  };

  Kind kind = Kind::unsupported;
  /// In bytes: 1, 2, 4 or 8.
  std::uint8_t size = 0;
  bool is_signed = false;
  bool is_float = false;
  std::optional<RegisterView> base{};
  std::optional<RegisterView> index{};
  std::uint64_t scale = 1;
  std::uint64_t displacement = 0;
  /// If not empty, this symbol's address is added too. "counter(%rip)" has it in place of a base.
  std::string symbol{};
  /// Its part of `UsdtProbe::arguments`.
  std::string text{};

  /// The value in the low `size` bytes of `bits`, extended by its sign if it has one.
  [[nodiscard]] std::uint64_t extended(std::uint64_t bits) const;
};

/// One for each argument, arg1 first. It reads the assembler syntax of x86 (AT&T), arm64 and arm32.
[[nodiscard]] std::vector<UsdtArgument> parse_usdt_arguments(std::string_view arguments, Abi abi);

}  // namespace regprof
