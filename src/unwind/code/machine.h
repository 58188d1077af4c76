#pragma once

#include <vector>

#include "unwind/code/instruction.h"

namespace regprof::unwind {

/// A value in terms of the registers at the start of a path through some code.
struct Symbolic {
  enum class Kind : std::uint8_t {
    unknown,
    constant,  ///< offset
    sum,       ///< base + offset
    loaded,    ///< *(base + offset), as memory was at the start
  };

  Kind kind = Kind::unknown;
  Register base = 0;
  std::int32_t offset = 0;

  [[nodiscard]] static constexpr Symbolic initial(Register reg) { return {Kind::sum, reg, 0}; }
  [[nodiscard]] constexpr bool is_sum_of(Register reg) const { return kind == Kind::sum && base == reg; }
  [[nodiscard]] constexpr Symbolic plus(std::int32_t amount) const {
    if (amount == 0) return *this;
    const std::int64_t total = std::int64_t{offset} + amount;
    return kind == Kind::sum && fits_operand(total) ? Symbolic{kind, base, static_cast<std::int32_t>(total)}
                                                    : Symbolic{};
  }
  bool operator==(const Symbolic&) const = default;
};

/// Runs instructions on symbolic values, to learn what one path does to the stack and the registers.
class Machine {
 public:
  explicit Machine(const AbiInfo& abi);

  void execute(const Instruction& instruction);
  /// Does what a callee may do to the registers.
  void return_from_call();

  [[nodiscard]] Symbolic value(Register reg) const { return reg <= abi_->pc ? registers_[reg] : Symbolic{}; }
  [[nodiscard]] Symbolic sp() const { return registers_[abi_->sp]; }
  [[nodiscard]] Symbolic load(Symbolic address) const;
  /// Where the path first stored the value that `reg` had at its start.
  [[nodiscard]] std::optional<Symbolic> slot_of(Register reg) const;

 private:
  struct Store {
    Symbolic address;
    Symbolic value;
  };

  [[nodiscard]] Symbolic result_of(const Instruction::Move& move) const;
  void set(Register reg, Symbolic value);
  void store(Symbolic address, Symbolic value);

  const AbiInfo* abi_;
  std::array<Symbolic, kMaxRegisters> registers_;
  std::vector<Store> stores_;
  /// When sp gets an unknown value, that value gets a name past the real registers, so pushes and pops still pair up.
  Register next_name_ = kMaxRegisters;
};

}  // namespace regprof::unwind
