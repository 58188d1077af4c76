#include "unwind/code/machine.h"

#include <algorithm>

namespace regprof::unwind {

Machine::Machine(const AbiInfo& abi) : abi_(&abi) {
  for (Register reg = 0; reg < abi.pc; ++reg) registers_[reg] = Symbolic::initial(reg);
}

void Machine::set(Register reg, Symbolic value) {
  if (reg > abi_->pc) return;
  if (reg == abi_->sp && value.kind != Symbolic::Kind::sum && next_name_ != kNoRegister) {
    value = Symbolic::initial(next_name_++);
  }
  registers_[reg] = value;
}

Symbolic Machine::load(Symbolic address) const {
  if (address.kind != Symbolic::Kind::sum) return {};
  const auto stored = std::ranges::find(stores_, address, &Store::address);
  if (stored != stores_.end()) return stored->value;
  return address.base < kMaxRegisters ? Symbolic{Symbolic::Kind::loaded, address.base, address.offset} : Symbolic{};
}

void Machine::store(Symbolic address, Symbolic value) {
  // Enough for every register that a prologue saves. Past that, stores are to local variables.
  constexpr std::size_t kRememberedStores = 64;
  if (address.kind != Symbolic::Kind::sum) return;
  const auto stored = std::ranges::find(stores_, address, &Store::address);
  if (stored != stores_.end()) {
    stored->value = value;
  } else if (stores_.size() < kRememberedStores) {
    stores_.push_back({address, value});
  }
}

std::optional<Symbolic> Machine::slot_of(Register reg) const {
  const auto stored = std::ranges::find(stores_, Symbolic::initial(reg), &Store::value);
  return stored != stores_.end() ? std::optional(stored->address) : std::nullopt;
}

Symbolic Machine::result_of(const Instruction::Move& move) const {
  if (move.is_constant) return {.kind = Symbolic::Kind::constant, .offset = move.offset};
  const Symbolic sum = value(move.source).plus(move.offset);
  if (move.sign == 0) return sum;
  const Symbolic addend = value(move.addend);
  return addend.kind == Symbolic::Kind::constant ? sum.plus(move.sign * addend.offset) : Symbolic{};
}

void Machine::execute(const Instruction& instruction) {
  const Instruction::Transfer& transfer = instruction.transfer;
  const Symbolic moved = result_of(instruction.move);
  Symbolic address = value(transfer.base).plus(transfer.offset);
  for (const Register reg : std::span(transfer.registers).first(transfer.count)) {
    if (transfer.is_store) {
      store(address, value(reg));
    } else {
      set(reg, load(address));
    }
    address = address.plus(abi_->pointer_bytes);
  }
  set(instruction.move.target, moved);
  for (std::uint64_t left = instruction.clobbers; left != 0; left &= left - 1) {
    set(static_cast<Register>(std::countr_zero(left)), {});
  }
}

void Machine::return_from_call() {
  for (Register reg = 0; reg <= abi_->pc; ++reg) {
    if (reg != abi_->sp && (abi_->callee_saved & bit_of(reg)) == 0) registers_[reg] = {};
  }
}

}  // namespace regprof::unwind
