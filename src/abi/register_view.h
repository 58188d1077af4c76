#pragma once

#include "abi/abi.h"

namespace regprof {

/// A register or a part of one, such as "edi" on x86-64 or "w0" on arm64.
struct RegisterView {
  Register reg = 0;
  std::uint8_t bits = 64;
  std::uint8_t shift = 0;

  [[nodiscard]] std::uint64_t of(std::uint64_t whole) const { return whole >> shift & UINT64_MAX >> (64 - bits); }
};

/// By any name that perf or an assembler uses, in any letter case. "ax" is the whole register, as it is in perf.
[[nodiscard]] std::optional<RegisterView> find_register_view(Abi abi, std::string_view name);

}  // namespace regprof
