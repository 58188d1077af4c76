#include "unwind/cfi/expression.h"

#include <dwarf.h>

#include "base/byte_reader.h"
#include "unwind/frame_state.h"

namespace regprof::unwind {
namespace {

/// The stack machine of DWARF 5, section 2.5, on values as wide as a pointer. Any fault fails the reader.
class ExpressionMachine {
 public:
  ExpressionMachine(Bytes code, FrameState& frame) : code_(code, std::endian::little), frame_(frame) {}

  std::optional<std::uint64_t> run(std::optional<std::uint64_t> first_value) {
    if (first_value) push(first_value);
    for (std::size_t steps = 0; !code_.at_end(); ++steps) {
      if (steps == kExpressionSteps) return std::nullopt;
      execute(code_.u8());
    }
    const std::uint64_t result = pop();
    return code_.ok() ? std::optional(result) : std::nullopt;
  }

 private:
  void push(std::optional<std::uint64_t> value) {
    if (!value || depth_ == stack_.size()) return code_.fail();
    stack_[depth_++] = *value & frame_.abi().pointer_mask();
  }
  void push_signed(std::int64_t value) { push(static_cast<std::uint64_t>(value)); }

  std::uint64_t peek(std::size_t below_top) {
    if (below_top < depth_) return stack_[depth_ - 1 - below_top];
    code_.fail();
    return 0;
  }

  std::uint64_t pop() {
    const std::uint64_t value = peek(0);
    if (depth_ > 0) --depth_;
    return value;
  }

  [[nodiscard]] std::int64_t as_signed(std::uint64_t value) const {
    return frame_.abi().pointer_bytes == 8 ? static_cast<std::int64_t>(value) : static_cast<std::int32_t>(value);
  }

  void push_register(std::uint64_t number) {
    // SVE frames are measured in the vector length, the one register past the pc that CFI reads.
    constexpr std::uint64_t kArm64VectorGranule = 46;
    const AbiInfo& abi = frame_.abi();
    const bool is_vector_length = abi.abi == Abi::arm64 && number == kArm64VectorGranule;
    if (number > abi.pc && !is_vector_length) return code_.fail();
    const std::optional<std::uint64_t> value =
        frame_.get(static_cast<Register>(is_vector_length ? abi.pc + 1 : number));
    if (!value) return code_.fail();
    push(*value + static_cast<std::uint64_t>(code_.sleb128()));
  }

  void dereference(std::size_t size) {
    const std::uint64_t address = pop();
    if (!code_.ok() || size > frame_.abi().pointer_bytes) return code_.fail();
    push(frame_.read(address, size));
  }

  void branch(bool taken) {
    const auto distance = code_.read<std::int16_t>();
    if (taken) code_.seek(code_.offset() + static_cast<std::uint64_t>(distance));
  }

  /// Moves the top value below the `count` - 1 under it.
  void rotate(std::size_t count) {
    if (depth_ < count) return code_.fail();
    const std::span top = std::span(stack_).subspan(depth_ - count, count);
    std::rotate(top.begin(), top.end() - 1, top.end());
  }

  void execute(std::uint8_t op) {
    if (op >= DW_OP_lit0 && op <= DW_OP_lit31) return push_signed(op - DW_OP_lit0);
    if (op >= DW_OP_breg0 && op <= DW_OP_breg31) return push_register(static_cast<std::uint64_t>(op - DW_OP_breg0));
    switch (op) {
      case DW_OP_nop: return;
      case DW_OP_bregx: return push_register(code_.uleb128());
      case DW_OP_const1u: return push(code_.u8());
      case DW_OP_const2u: return push(code_.u16());
      case DW_OP_const4u: return push(code_.u32());
      case DW_OP_const8u:
      case DW_OP_const8s: return push(code_.u64());
      case DW_OP_constu: return push(code_.uleb128());
      case DW_OP_const1s: return push_signed(code_.read<std::int8_t>());
      case DW_OP_const2s: return push_signed(code_.read<std::int16_t>());
      case DW_OP_const4s: return push_signed(code_.read<std::int32_t>());
      case DW_OP_consts: return push_signed(code_.sleb128());
      case DW_OP_dup: return push(peek(0));
      case DW_OP_over: return push(peek(1));
      case DW_OP_pick: return push(peek(code_.u8()));
      case DW_OP_drop: pop(); return;
      case DW_OP_swap: return rotate(2);
      case DW_OP_rot: return rotate(3);
      case DW_OP_deref: return dereference(frame_.abi().pointer_bytes);
      case DW_OP_deref_size: return dereference(code_.u8());
      case DW_OP_abs: return push(as_signed(peek(0)) < 0 ? 0 - pop() : pop());
      case DW_OP_neg: return push(0 - pop());
      case DW_OP_not: return push(~pop());
      case DW_OP_plus_uconst: return push(pop() + code_.uleb128());
      case DW_OP_skip: return branch(true);
      case DW_OP_bra: return branch(pop() != 0);
      default: {
        const std::uint64_t right = pop();
        const std::uint64_t left = pop();
        return push(combine(op, left, right));
      }
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> combine(std::uint8_t op, std::uint64_t left, std::uint64_t right) const {
    switch (op) {
      case DW_OP_and: return left & right;
      case DW_OP_or: return left | right;
      case DW_OP_xor: return left ^ right;
      case DW_OP_plus: return left + right;
      case DW_OP_minus: return left - right;
      case DW_OP_mul: return left * right;
      case DW_OP_mod: return right == 0 ? std::nullopt : std::optional(left % right);
      case DW_OP_div:
        if (right == 0) return std::nullopt;
        return as_signed(right) == -1 ? 0 - left : static_cast<std::uint64_t>(as_signed(left) / as_signed(right));
      case DW_OP_shl: return right < 64 ? left << right : 0;
      case DW_OP_shr: return right < 64 ? left >> right : 0;
      case DW_OP_shra: return static_cast<std::uint64_t>(as_signed(left) >> std::min<std::uint64_t>(right, 63));
      case DW_OP_eq: return left == right;
      case DW_OP_ne: return left != right;
      case DW_OP_lt: return as_signed(left) < as_signed(right);
      case DW_OP_le: return as_signed(left) <= as_signed(right);
      case DW_OP_gt: return as_signed(left) > as_signed(right);
      case DW_OP_ge: return as_signed(left) >= as_signed(right);
      default: return std::nullopt;
    }
  }

  ByteReader code_;
  FrameState& frame_;
  std::array<std::uint64_t, kExpressionDepth> stack_{};
  std::size_t depth_ = 0;
};

}  // namespace

Bytes expression_at(Bytes section, std::uint64_t offset) {
  ByteReader reader(section);
  reader.seek(offset);
  return reader.bytes(reader.uleb128());
}

std::optional<std::uint64_t> evaluate_expression(Bytes code, FrameState& frame,
                                                 std::optional<std::uint64_t> first_value) {
  return ExpressionMachine(code, frame).run(first_value);
}

}  // namespace regprof::unwind
