// Decoded by hand: the few encodings that matter are regular, and Capstone 4 predates pointer authentication and SVE.

#include "unwind/arch/arm64/arm64.h"

namespace regprof::unwind::arm64 {
namespace {

class Arm64Decoder final : public InstructionDecoder {
 public:
  Instruction decode(const Code& code, CodePosition position) override {
    word_ = code.u32(position);
    if (word_ >> 16 == 0 || position % 4 != 0) return {};
    Instruction out{.size = 4, .flow = Flow::next};
    if (is(0x1c000000, 0x14000000)) {
      decode_flow(code, position, out);
    } else if (is(0x0a000000, 0x08000000)) {
      decode_memory(out);
    } else {
      decode_arithmetic(out);
      if (out.move.sign != 0) fold_constant(code, position, out.move);
    }
    return out;
  }

 private:
  static constexpr Register kLr = 30;
  static constexpr Register kSp = 31;

  [[nodiscard]] bool is(std::uint32_t mask, std::uint32_t value) const { return (word_ & mask) == value; }
  [[nodiscard]] std::uint32_t bits(unsigned low, unsigned count) const { return word_ >> low & ((1U << count) - 1); }
  [[nodiscard]] std::int32_t signed_bits(unsigned low, unsigned count) const {
    return static_cast<std::int32_t>(sign_extend(bits(low, count), count));
  }
  /// Register 31 is sp in some fields, and zero in the others.
  [[nodiscard]] Register register_or_sp(unsigned low) const { return static_cast<Register>(bits(low, 5)); }
  [[nodiscard]] Register register_or_zero(unsigned low) const {
    return bits(low, 5) == kSp ? kNoRegister : register_or_sp(low);
  }
  static void clobber(Instruction& out, Register reg) {
    if (reg != kNoRegister) out.clobbers |= bit_of(reg);
  }

  void decode_flow(const Code& code, CodePosition at, Instruction& out) const {
    const auto branch = [&](Flow flow, unsigned low, unsigned count) {
      out.flow = flow;
      out.target = at + 4 * sign_extend(bits(low, count), count);
    };
    if (is(0x7c000000, 0x14000000)) {  // b, bl
      branch(bits(31, 1) != 0 ? Flow::call : Flow::jump, 0, 26);
    } else if (is(0xff000000, 0x54000000) || is(0x7c000000, 0x34000000)) {  // b.cond, cbz, tbz
      branch(Flow::jump, 5, is(0x7e000000, 0x36000000) ? 14 : 19);
      out.otherwise = at + 4;
    } else if (is(0xfefff000, 0xd63f0000)) {  // blr
      out.flow = Flow::call;
    } else if (is(0xfffff000, 0xd65f0000)) {  // ret, retaa
      out.flow = Flow::returns;
      out.through = bits(11, 1) != 0 ? kLr : register_or_zero(5);
    } else if (is(0xfefff000, 0xd61f0000)) {  // br
      decode_indirect_jump(code, at, out);
    } else if (is(0xff000000, 0xd4000000)) {  // svc, brk
      if (word_ != 0xd4000001) out.flow = Flow::stops;
      clobber(out, 0);
    } else if (is(0xffe00000, 0xd5200000)) {  // mrs
      clobber(out, register_or_zero(0));
    } else if (!is(0xff000000, 0xd5000000)) {
      out.flow = Flow::stops;
    }
  }

  void decode_indirect_jump(const Code& code, CodePosition at, Instruction& out) const {
    constexpr std::uint32_t kPushX16AndLr = 0xa9bf7bf0;
    out.through = register_or_zero(5);
    const bool follows_scaled_add = (code.u32(at - 4) & 0xffe01c00) == 0x8b200800;
    if (follows_scaled_add) {
      out.flow = Flow::stops;  // A switch.
    } else {
      out.flow = out.through == 16 || out.through == 17 ? Flow::tail_call : Flow::computed;
    }
    // The head of a PLT has pushed two words, which the loader's resolver drops.
    if (code.u32(at - 16) == kPushX16AndLr) out.move = {kSp, kSp, 16};
  }

  void decode_memory(Instruction& out) const {
    const bool is_vector = bits(26, 1) != 0;
    const Register base = register_or_sp(5);
    const bool is_pair = is(0x38000000, 0x28000000);
    const bool is_load = is_pair ? bits(22, 1) != 0 : bits(22, 2) != 0;
    bool is_whole = bits(30, 2) == 3 && bits(23, 1) == 0;
    std::int32_t offset = 0;
    std::uint32_t indexing = 0;  // 1 adds the offset to the base afterwards, and 3 before.
    if (is_pair) {
      is_whole = bits(30, 2) == 2;
      offset = signed_bits(15, 7) * (4 << (is_vector ? bits(30, 2) : bits(31, 1)));
      indexing = bits(23, 2);
    } else if (is(0x3b000000, 0x39000000)) {
      offset = static_cast<std::int32_t>(8 * bits(10, 12));
    } else if (is(0x3b200000, 0x38000000)) {
      offset = signed_bits(12, 9);
      indexing = bits(10, 2);
    } else {
      // Literals, register offsets and atomics. A store among them may count as a load, which only loses knowledge.
      const bool is_indexed_store = is(0x3be00c00, 0x38200800);
      if (!is_vector && !is_indexed_store) clobber(out, register_or_zero(0));
      return;
    }

    if (indexing % 2 == 1) out.move = {base, base, offset};
    if (is_vector) return;
    if (is_whole) out.transfer = {.is_store = !is_load, .base = base, .offset = indexing == 1 ? 0 : offset};
    for (const unsigned field : {0U, 10U}) {
      if (is_whole) out.transfer.add(register_or_zero(field));
      if (!is_whole && is_load) clobber(out, register_or_zero(field));
      if (!is_pair) break;
    }
  }

  /// A search may start between the load of a large frame's size and its use, and so not know the register.
  static void fold_constant(const Code& code, CodePosition at, Instruction::Move& move) {
    constexpr std::uint64_t kReachBytes = 24;
    for (std::uint64_t back = 4; back <= kReachBytes && move.target == kSp; back += 4) {
      const std::uint32_t word = code.u32(at - back);
      if ((word & 0x1f) != move.addend) continue;
      const auto size = static_cast<std::int32_t>(word >> 5 & 0xffff);
      if ((word & 0x7fe00000) == 0x52800000) move = {move.target, move.source, move.sign * size};
      return;
    }
  }

  void decode_arithmetic(Instruction& out) const {
    if (is(0xbf800000, 0x91000000)) {  // add, sub with an immediate
      const auto amount = static_cast<std::int32_t>(bits(10, 12) << (12 * bits(22, 1)));
      out.move = {register_or_sp(0), register_or_sp(5), bits(30, 1) != 0 ? -amount : amount};
    } else if (is(0xffe0ffe0, 0xaa0003e0)) {  // mov
      out.move = {register_or_zero(0), register_or_zero(16)};
    } else if (is(0x7fe00000, 0x52800000)) {  // mov with an immediate, for a large frame
      out.move = {.target = register_or_zero(0), .offset = static_cast<std::int32_t>(bits(5, 16)), .is_constant = true};
    } else if (is(0xbfe0fc00, 0x8b206000)) {  // add, sub with a whole register
      out.move = {register_or_sp(0), register_or_sp(5), 0, register_or_zero(16),
                  static_cast<std::int8_t>(bits(30, 1) != 0 ? -1 : 1)};
    } else if (is(0xbfe00000, 0x8b200000) || is(0xff800000, 0x92000000) || is(0xffa0f800, 0x04205000)) {
      clobber(out, register_or_sp(0));  // add and sub with a register, and, addvl
    } else if (is(0x1c000000, 0x10000000) || is(0x0e000000, 0x0a000000)) {
      if (!is(0x1fe00000, 0x1a400000) && !is(0xffff0000, 0xdac10000))
        clobber(out, register_or_zero(0));  // not ccmp, pac
    }
  }

  std::uint32_t word_ = 0;
};

}  // namespace

std::unique_ptr<InstructionDecoder> make_decoder(Abi) { return std::make_unique<Arm64Decoder>(); }

}  // namespace regprof::unwind::arm64
