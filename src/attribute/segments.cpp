#include "attribute/segments.h"

namespace regprof {
namespace {

/// A selector with this bit names a segment that the program made itself, in its LDT.
constexpr std::uint64_t kLocalTableBit = 4;
constexpr std::uint64_t kVm86Flag = 1 << 17;
/// Where the kernel moves the vm86 flag once it has made the ip linear.
constexpr std::uint64_t kVm86FlagOfLinearIp = 1 << 5;

struct SegmentRegisters {
  std::optional<std::uint64_t> flags;
  std::optional<std::uint64_t> cs;
  std::optional<std::uint64_t> ss;
};

SegmentRegisters segment_registers(const RegisterSet& registers) {
  // i386's table lists these three after the ip.
  const Register pc = registers.info().pc;
  const auto after_pc = [&](int distance) { return registers.get(static_cast<Register>(pc + distance)); };
  return {after_pc(1), after_pc(2), after_pc(3)};
}

}  // namespace

Segments find_segments(const std::optional<RegisterSet>& registers, std::optional<Address> relative_ip,
                       std::optional<Address> linear_ip) {
  if (registers && registers->abi() == Abi::x86_64) return {};
  const auto [flags, cs, ss] = registers ? segment_registers(*registers) : SegmentRegisters{};
  const bool is_vm86 = (flags.value_or(0) & kVm86Flag) != 0;
  if ((flags.value_or(0) & kVm86FlagOfLinearIp) != 0) return {.code_base = 0, .is_stack_flat = false};

  Segments segments{.is_stack_flat = !is_vm86 && (ss.value_or(0) & kLocalTableBit) == 0};
  if (relative_ip && linear_ip && relative_ip->value <= UINT32_MAX && linear_ip->value <= UINT32_MAX) {
    segments.code_base = (*linear_ip - *relative_ip) & UINT32_MAX;
  } else if (is_vm86) {
    segments.code_base = cs ? std::optional(16 * *cs) : std::nullopt;
  } else if ((cs.value_or(0) & kLocalTableBit) != 0) {
    segments.code_base = std::nullopt;
  }
  return segments;
}

}  // namespace regprof
