#pragma once

// An instruction, reduced to what it does to addresses. Both instruction sets are decoded into this.

#include <absl/container/inlined_vector.h>

#include <array>
#include <optional>

#include "abi/abi.h"
#include "base/address.h"

namespace regprof::fields {

inline constexpr Register kNoRegister = 0xff;
/// In a Term: a number that comes from elsewhere than a register, and of which nothing is known.
inline constexpr Register kAnyNumber = 0xfe;
/// The general registers of both ABIs are numbered below this.
inline constexpr Register kGeneralRegisters = 32;

/// `reg * factor`, and also times `multiplier` if there is one.
struct Term {
  Register reg = kNoRegister;
  std::int64_t factor = 1;
  /// Only the register's low bits count, so it holds a number and no pointer.
  bool is_narrow = false;
  Register multiplier = kNoRegister;
};

/// What a Sum is counted from.
enum class Origin : std::uint8_t {
  zero,
  image,   ///< The module's load address: the constant is an ELF address, which was relative to the PC.
  thread,  ///< The thread pointer.
};

/// origin + terms + constant
struct Sum {
  std::array<Term, 2> terms{};
  std::int64_t constant = 0;
  Origin origin = Origin::zero;

  [[nodiscard]] static Sum of(Register reg, std::int64_t constant = 0) { return {{Term{reg}, Term{}}, constant}; }
};

struct MemoryOperand {
  /// None where the address is not a Sum, as for a gather.
  std::optional<Sum> address;
  std::uint32_t size = 0;
  bool writes = false;
  /// The whole general registers that it stores, one after another.
  std::array<Register, 2> stored{kNoRegister, kNoRegister};
};

/// All of an instruction's assignments read the registers as they were before it.
struct Assignment {
  enum class Kind : std::uint8_t {
    sum,
    narrow_sum,  ///< The low 32 bits of the sum.
    load,        ///< The 64 bits at the sum.
    plus_load,   ///< The target plus those bits.
    or_load,     ///< The target or those bits, as by a conditional move.
    either,      ///< One of the two terms, as by a conditional move.
    masked,      ///< The first term, ANDed with the constant.
    inserted,    ///< The first term's register, with 16 bits from its factor upwards taken from the constant.
  };
  Register target = kNoRegister;
  Kind kind = Kind::sum;
  Sum value;
};

enum class Flow : std::uint8_t {
  next,
  call,  ///< Also a system call.
  branch,
  jump,  ///< Indirect if it has no target.
  stop,  ///< A return or a trap.
};

struct Operation {
  ElfAddress address;
  std::uint8_t size = 0;
  Flow flow = Flow::next;
  std::optional<ElfAddress> target;
  std::optional<MemoryOperand> memory;
  absl::InlinedVector<Assignment, 1> assignments;
  /// Bit N is set if it changes register N. One that has no assignment gets an unknown value.
  std::uint32_t changed = 0;
  bool is_padding = false;
  /// An x86 comparison, which the CPU runs as one with a conditional branch that follows it.
  bool fuses_with_branch = false;
  /// An interrupt can stop it half done, so that its own time shows at its address: x86's `rep` and division.
  bool is_interruptible = false;

  [[nodiscard]] ElfAddress end() const { return address + size; }
  [[nodiscard]] bool changes(Register reg) const { return reg < kGeneralRegisters && (changed >> reg & 1) != 0; }
  [[nodiscard]] bool falls_through() const { return flow != Flow::jump && flow != Flow::stop; }

  void clobber(Register reg) {
    if (reg < kGeneralRegisters) changed |= std::uint32_t{1} << reg;
  }
  void assign(Register reg, Assignment::Kind kind, const Sum& value) {
    clobber(reg);
    if (reg < kGeneralRegisters) assignments.push_back({reg, kind, value});
  }
  /// Makes it a call, after which only the registers that `abi` preserves are known.
  void call(const AbiInfo& abi) {
    flow = Flow::call;
    changed |= static_cast<std::uint32_t>(~(abi.callee_saved | std::uint64_t{1} << abi.sp));
  }
};

/// Addresses wrap, and signed numbers may not.
[[nodiscard]] constexpr std::int64_t wrapping_sum(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}
[[nodiscard]] constexpr std::int64_t wrapping_product(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}
[[nodiscard]] constexpr std::int64_t wrapping_difference(std::int64_t a, std::int64_t b) {
  return wrapping_sum(a, wrapping_product(b, -1));
}

}  // namespace regprof::fields
