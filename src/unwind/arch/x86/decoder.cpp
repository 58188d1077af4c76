#include <algorithm>

#include "elf/disassembler.h"
#include "unwind/arch/x86/x86.h"

namespace regprof::unwind::x86 {
namespace {

struct X86Names {
  Register in_x86_64;
  Register in_x86_32;
  std::array<x86_reg, 5> names;
};

constexpr auto kX86Names = std::to_array<X86Names>({
    {0, 0, {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH}},
    {1, 2, {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH}},
    {2, 1, {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH}},
    {3, 3, {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH}},
    {4, 6, {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL}},
    {5, 7, {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL}},
    {6, 5, {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL}},
    {7, 4, {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL}},
    {8, kNoRegister, {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B}},
    {9, kNoRegister, {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B}},
    {10, kNoRegister, {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B}},
    {11, kNoRegister, {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B}},
    {12, kNoRegister, {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B}},
    {13, kNoRegister, {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B}},
    {14, kNoRegister, {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B}},
    {15, kNoRegister, {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B}},
});

class X86Decoder final : public InstructionDecoder {
 public:
  explicit X86Decoder(Abi abi)
      : abi_(abi_info(abi)),
        word_(abi_.pointer_bytes),
        disassembler_(CS_ARCH_X86, word_ == 8 ? CS_MODE_64 : CS_MODE_32) {
    registers_.fill(kNoRegister);
    for (const X86Names& reg : kX86Names) {
      for (const x86_reg name : reg.names) registers_[name] = word_ == 8 ? reg.in_x86_64 : reg.in_x86_32;
    }
    registers_[X86_REG_INVALID] = kNoRegister;
  }

  Instruction decode(const Code& code, CodePosition position) override {
    Instruction out = decode_alone(code, position);
    if (out.flow == Flow::jump && !out.target) out.target = default_case(code, position);
    if (out.flow == Flow::jump && !out.target) out.flow = Flow::stops;
    return out;
  }

 private:
  /// Any case of a switch will do, and the `ja` that checks its range names one.
  std::optional<CodePosition> default_case(const Code& code, CodePosition jump) {
    constexpr std::uint64_t kReach = 40;
    for (std::uint64_t back = 2; back <= kReach; ++back) {
      if (code.u8(jump - back) != 0x77 && !code.has(jump - back, "0f 87")) continue;
      const Instruction check = decode_alone(code, jump - back);
      CodePosition position = jump - back + check.size;
      while (position < jump) {
        const Instruction between = decode_alone(code, position);
        if (between.flow != Flow::next || between.move.target == abi_.sp) break;
        position += between.size;
      }
      if (position == jump) return check.target;
    }
    return std::nullopt;
  }

  /// A jump through a table comes back without a target.
  Instruction decode_alone(const Code& code, CodePosition position) {
    const cs_insn* decoded = disassembler_.decode(code.image, position);
    if (decoded == nullptr) return {};
    Instruction out{.size = static_cast<std::uint8_t>(decoded->size), .flow = Flow::next};
    if (decode_flow(code, *decoded, out) || decode_stack_use(*decoded, out)) return out;
    for (const std::uint16_t name : disassembler_.written_registers()) {
      if (name < registers_.size() && registers_[name] != kNoRegister) out.clobbers |= bit_of(registers_[name]);
    }
    return out;
  }

  [[nodiscard]] Register whole_register(const cs_x86_op& operand) const {
    return operand.type == X86_OP_REG && operand.size == word_ ? registers_[operand.reg] : kNoRegister;
  }

  /// The register of an operand of the form [register + constant].
  [[nodiscard]] Register memory_base(const cs_x86_op& operand) const {
    const bool is_plain = operand.type == X86_OP_MEM && operand.mem.index == X86_REG_INVALID &&
                          operand.mem.segment == X86_REG_INVALID && fits_operand(operand.mem.disp);
    return is_plain ? registers_[operand.mem.base] : kNoRegister;
  }

  void push(Instruction& out, Register reg) const {
    out.transfer = {.is_store = true, .base = abi_.sp, .count = 1, .offset = -word_, .registers = {reg}};
    out.move = {abi_.sp, abi_.sp, -word_};
  }
  void pop(Instruction& out, Register reg, Register base) const {
    out.transfer = {.base = base, .count = 1, .registers = {reg}};
    out.move = {abi_.sp, base, word_};
  }

  bool decode_flow(const Code& code, const cs_insn& decoded, Instruction& out) const {
    const cs_x86_op& operand = decoded.detail->x86.operands[0];
    const CodePosition next = decoded.address + decoded.size;
    const std::span groups(decoded.detail->groups, decoded.detail->groups_count);
    const auto label =
        operand.type == X86_OP_IMM ? std::optional(static_cast<CodePosition>(operand.imm)) : std::nullopt;
    switch (decoded.id) {
      case X86_INS_NOP: out.flow = Flow::padding; return true;
      case X86_INS_INT3:
      case X86_INS_HLT:
      case X86_INS_UD0:
      case X86_INS_UD2:
#if CS_API_MAJOR >= 5
      case X86_INS_UD1:
#else
      case X86_INS_UD2B:
#endif
      case X86_INS_LJMP:
      case X86_INS_RETF:
      case X86_INS_RETFQ: out.flow = Flow::stops; return true;
      case X86_INS_RET:
        out.flow = Flow::returns;
        out.through = abi_.pc;
        pop(out, abi_.pc, abi_.sp);
        return true;
      case X86_INS_CALL:
      case X86_INS_LCALL:
        if (label == next) {
          push(out, kNoRegister);  // Position-independent code reads its own address so.
        } else {
          out.flow = Flow::call;
          out.target = label;
        }
        return true;
      default: break;
    }
    if (std::ranges::find(groups, X86_GRP_JUMP) == groups.end()) return false;
    if (!label) {
      decode_indirect_jump(code, decoded.address, operand, out);
      return true;
    }
    out.flow = Flow::jump;
    out.target = label;
    if (decoded.id != X86_INS_JMP) out.otherwise = next;
    return true;
  }

  void decode_indirect_jump(const Code& code, std::uint64_t at, const cs_x86_op& operand, Instruction& out) const {
    constexpr Register kEbx = 3;
    out.flow = Flow::computed;
    out.through = whole_register(operand);
    if (operand.type == X86_OP_REG) {
      // A position-independent switch adds its table's address just before it jumps.
      const bool follows_add = code.u8(at - 2) == 0x01 && code.u8(at - 1) >= 0xc0;
      if (follows_add) out.flow = Flow::jump;
    } else if (operand.mem.index != X86_REG_INVALID) {
      out.flow = Flow::jump;
    } else if (code.has(at - 6, "ff 35") || code.has(at - 6, "ff b3") || code.has(at - 2, "ff 31 ff 61 04")) {
      // The head of a PLT has pushed two words, which the loader's resolver drops.
      out.flow = Flow::tail_call;
      out.move = {abi_.sp, abi_.sp, 2 * word_};
    } else if (memory_base(operand) == kNoRegister || (word_ == 4 && code.u8(at + 1) == (0xa0 | kEbx))) {
      out.flow = Flow::tail_call;  // Through the GOT.
    }
  }

  bool decode_stack_use(const cs_insn& decoded, Instruction& out) const {
    const cs_x86_op& first = decoded.detail->x86.operands[0];
    const cs_x86_op& second = decoded.detail->x86.operands[1];
    const Register target = whole_register(first);
    switch (decoded.id) {
      case X86_INS_PUSH: push(out, target); return true;
      case X86_INS_POP: pop(out, target, abi_.sp); return true;
      case X86_INS_PUSHFD:
      case X86_INS_PUSHFQ: push(out, kNoRegister); return true;
      case X86_INS_POPFD:
      case X86_INS_POPFQ: pop(out, kNoRegister, abi_.sp); return true;
      case X86_INS_LEAVE: pop(out, abi_.frame_pointer, abi_.frame_pointer); return true;
      case X86_INS_ENTER: out.clobbers = bit_of(abi_.sp) | bit_of(abi_.frame_pointer); return true;
      case X86_INS_ADD:
      case X86_INS_SUB: {
        const std::int64_t amount = word_ == 4 ? static_cast<std::int32_t>(second.imm) : second.imm;
        if (target == kNoRegister || second.type != X86_OP_IMM || !fits_operand(amount)) return false;
        out.move = {target, target, static_cast<std::int32_t>(decoded.id == X86_INS_ADD ? amount : -amount)};
        return true;
      }
      case X86_INS_LEA:
        if (target == kNoRegister || memory_base(second) == kNoRegister) return false;
        out.move = {target, memory_base(second), static_cast<std::int32_t>(second.mem.disp)};
        if (out.move.source == target && out.move.offset == 0) out.flow = Flow::padding;
        return true;
      case X86_INS_MOV: return decode_move(first, second, out);
      default: return false;
    }
  }

  bool decode_move(const cs_x86_op& to, const cs_x86_op& from, Instruction& out) const {
    if (to.size != word_) return false;
    const bool is_store = to.type == X86_OP_MEM;
    const cs_x86_op& memory = is_store ? to : from;
    if (memory_base(memory) == kNoRegister) {
      out.move = {whole_register(to), whole_register(from)};
      return true;
    }
    out.transfer = {.is_store = is_store,
                    .base = memory_base(memory),
                    .count = 1,
                    .offset = static_cast<std::int32_t>(memory.mem.disp),
                    .registers = {whole_register(is_store ? from : to)}};
    return true;
  }

  const AbiInfo& abi_;
  std::int32_t word_;
  Disassembler disassembler_;
  std::array<Register, X86_REG_ENDING> registers_{};
};

}  // namespace

std::unique_ptr<InstructionDecoder> make_decoder(Abi abi) { return std::make_unique<X86Decoder>(abi); }

}  // namespace regprof::unwind::x86
