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

std::optional<FutexWord> FutexReader::read(const Sample& sample) {
  const std::optional<WaitState>& wait = sample.raw->wait;
  const bool is_blocked = wait && (wait->reason == WaitReason::other || wait->reason == WaitReason::futex);
  const bool is_wakeup = sample.event->role == EventRole::wakeup;
  if (!sample.user_regs || (!is_blocked && !is_wakeup)) return std::nullopt;
  const auto argument = [&](std::size_t index) {
    const RegisterSet& registers = *sample.user_regs;
    return registers.get(registers.info().find_register(system_call_registers(registers.abi()).at(index)).value());
  };
  const std::uint64_t address = argument(0).value_or(0);
  constexpr std::uint64_t kLowestAddress = 64 << 10;
  if (address < kLowestAddress || address % sizeof(std::uint32_t) != 0 || !argument(1)) return std::nullopt;

  const int command = static_cast<int>(*argument(1)) & FUTEX_CMD_MASK;
  if (is_wakeup) {
    const bool releases = command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET || command == FUTEX_UNLOCK_PI;
    return releases ? std::optional(FutexWord{{address}}) : std::nullopt;
  }
  // FUTEX_LOCK_PI2, which the headers lack before Linux 5.14.
  constexpr int kLockPi2 = 13;
  const bool inherits_priority = command == FUTEX_LOCK_PI || command == kLockPi2;
  if (!inherits_priority && command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) return std::nullopt;

  constexpr std::size_t kMostNames = 4096;
  if (names_.size() == kMostNames) names_.clear();
  const auto [name, is_new] = names_.try_emplace({sample.raw->pid, address});
  if (is_new) name->second = variables_.name_of({address}, *sample.user_space);
  constexpr std::uint32_t kContended = 2;
  const bool is_contended = static_cast<std::uint32_t>(argument(2).value_or(0)) == kContended;
  return FutexWord{{address}, inherits_priority || is_contended, name->second};
}

}  // namespace regprof
