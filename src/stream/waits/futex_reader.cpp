#include "stream/waits/futex_reader.h"

#include <linux/futex.h>

namespace regprof {
namespace {

/// The registers of a system call's first three arguments.
std::array<std::string_view, 3> system_call_registers(Abi abi) {
  if (abi == Abi::x86_64) return {"di", "si", "dx"};
  if (abi == Abi::x86_32) return {"bx", "cx", "dx"};
  if (abi == Abi::arm64) return {"x0", "x1", "x2"};
  return {"r0", "r1", "r2"};
}

}  // namespace

std::optional<FutexWord> FutexReader::read(const Sample& wait) {
  if (!wait.user_regs) return std::nullopt;
  const auto argument = [&](std::size_t index) {
    const RegisterSet& registers = *wait.user_regs;
    return registers.get(registers.info().find_register(system_call_registers(registers.abi()).at(index)).value());
  };
  const std::uint64_t address = argument(0).value_or(0);
  constexpr std::uint64_t kFirstPageEnd = 4096;
  if (address < kFirstPageEnd || address % sizeof(std::uint32_t) != 0 || !argument(1)) return std::nullopt;

  // FUTEX_LOCK_PI2, which the headers lack before Linux 5.14.
  constexpr int kLockPi2 = 13;
  const int command = static_cast<int>(*argument(1)) & FUTEX_CMD_MASK;
  const bool inherits_priority = command == FUTEX_LOCK_PI || command == kLockPi2;
  if (!inherits_priority && command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) return std::nullopt;

  constexpr std::size_t kMostNames = 4096;
  if (names_.size() == kMostNames) names_.clear();
  const auto [name, is_new] = names_.try_emplace({wait.raw->pid, address});
  if (is_new) name->second = variables_.name_of({address}, *wait.user_space);
  constexpr std::uint32_t kContended = 2;
  const bool is_contended = static_cast<std::uint32_t>(argument(2).value_or(0)) == kContended;
  return FutexWord{{address}, inherits_priority || is_contended, name->second};
}

}  // namespace regprof
