#include "elf/disassembler.h"
#include "unwind/arch/arm32/arm32.h"
#include "unwind/code/landmarks.h"

namespace regprof::unwind::arm32 {
namespace {

constexpr Register kArmIp = 12;
constexpr Register kArmSp = 13;
constexpr Register kArmLr = 14;
constexpr Register kArmPc = 15;

Register arm_register(int name) {
  if (name >= ARM_REG_R0 && name <= ARM_REG_R12) return static_cast<Register>(name - ARM_REG_R0);
  if (name == ARM_REG_SP) return kArmSp;
  if (name == ARM_REG_LR) return kArmLr;
  return name == ARM_REG_PC ? kArmPc : kNoRegister;
}

Register arm_register(const cs_arm_op& operand) {
  return operand.type == ARM_OP_REG && operand.shift.type == ARM_SFT_INVALID ? arm_register(operand.reg) : kNoRegister;
}

/// Translates one instruction that Capstone has decoded.
class ArmTranslation {
 public:
  ArmTranslation(const Code& code, CodePosition position, const cs_insn& decoded)
      : code_(code),
        thumb_(position & 1),
        at_(position - thumb_),
        id_(decoded.id),
        writes_back_(decoded.detail->arm.writeback),
        operands_(decoded.detail->arm.operands, decoded.detail->arm.op_count),
        out_{.size = static_cast<std::uint8_t>(decoded.size), .flow = Flow::next} {}

  Instruction translate(Disassembler& disassembler) && {
    if (!translate_branch() && !translate_stack_use()) {
      for (const std::uint16_t name : disassembler.written_registers()) clobber(arm_register(name));
    }
    for (const cs_arm_op& operand : operands_) {
      if (operand.type != ARM_OP_MEM || operand.mem.base != ARM_REG_PC || operand.mem.index != ARM_REG_INVALID)
        continue;
      out_.literal = (pc_value() & ~std::uint64_t{3}) + static_cast<std::uint64_t>(operand.mem.disp);
    }
    if (out_.flow == Flow::next) translate_write_to_pc();
    // Before ARMv5, a call through a register is "mov lr, pc" and a branch.
    if (thumb_ == 0 && (code_.u32(at_ - 4) & 0x0fffffff) == 0x01a0e00f) return {.size = out_.size, .flow = Flow::call};
    return out_;
  }

 private:
  [[nodiscard]] std::uint64_t pc_value() const { return at_ + (thumb_ != 0 ? 4 : 8); }
  [[nodiscard]] Register register_at(std::size_t index) const {
    return index < operands_.size() ? arm_register(operands_[index]) : kNoRegister;
  }
  void clobber(Register reg) {
    if (reg != kNoRegister) out_.clobbers |= bit_of(reg);
  }
  bool jump(CodePosition target) {
    out_.flow = Flow::jump;
    out_.target = target;
    return true;
  }

  bool translate_branch() {
    switch (id_) {
      case ARM_INS_CBZ:
      case ARM_INS_CBNZ: out_.otherwise = at_ + out_.size + thumb_; [[fallthrough]];
      case ARM_INS_B: return jump(static_cast<std::uint32_t>(operands_.back().imm) | thumb_);
      case ARM_INS_BL:
      case ARM_INS_BLX: out_.flow = Flow::call; return true;
      case ARM_INS_BX:
        if (register_at(0) == kArmPc) return jump(pc_value());
        leave_through(register_at(0));
        return true;
      // Any case of a switch will do, so take the first.
      case ARM_INS_TBB: return jump(pc_value() + std::uint64_t{2} * code_.u8(pc_value()) + thumb_);
      case ARM_INS_TBH: return jump(pc_value() + std::uint64_t{2} * code_.u16(pc_value()) + thumb_);
      case ARM_INS_UDF:
      case ARM_INS_TRAP:
      case ARM_INS_BKPT: out_.flow = Flow::stops; return true;
      case ARM_INS_SVC: clobber(0); return true;
      default: return false;
    }
  }

  void leave_through(Register reg) {
    out_.through = reg;
    if (reg == kArmLr) {
      out_.flow = Flow::returns;
    } else {
      out_.flow = reg == kArmIp ? Flow::tail_call : Flow::computed;
    }
  }

  void translate_write_to_pc() {
    const Instruction::Transfer& transfer = out_.transfer;
    const bool loads_pc = !transfer.is_store && transfer.count > 0 && transfer.registers[transfer.count - 1U] == kArmPc;
    if (loads_pc && transfer.count == 1 && transfer.base == kArmLr) {
      // The head of a PLT has pushed lr for the loader's resolver, which pops it.
      out_.transfer = {.base = kArmSp, .count = 1, .registers = {kArmPc}};
      out_.move = {kArmSp, kArmSp, 4};
    }
    if (loads_pc && transfer.count == 1 && transfer.base != kArmSp) {
      out_.flow = transfer.base == kArmIp || transfer.base == kArmPc ? Flow::tail_call : Flow::computed;
    } else if (loads_pc) {
      out_.flow = Flow::returns;
      out_.through = kArmPc;
    } else if (out_.move.target == kArmPc) {
      leave_through(out_.move.source);
    } else if ((out_.clobbers & bit_of(kArmPc)) != 0) {
      // Linkers' veneers add ip to pc. Anything else is a switch, whose cases follow if it adds to pc.
      if (register_at(1) == kArmIp || register_at(2) == kArmIp) {
        out_.flow = Flow::tail_call;
      } else if (thumb_ != 0 || id_ != ARM_INS_ADD || register_at(1) != kArmPc) {
        out_.flow = Flow::stops;
      }
    }
  }

  bool translate_stack_use() {
    switch (id_) {
      case ARM_INS_PUSH:
      case ARM_INS_VPUSH: return translate_list(true, true, kArmSp, true, operands_);
      case ARM_INS_POP:
      case ARM_INS_VPOP: return translate_list(false, false, kArmSp, true, operands_);
      case ARM_INS_STMDB:
      case ARM_INS_VSTMDB: return translate_list(true, true, register_at(0), writes_back_, operands_.subspan(1));
      case ARM_INS_LDM:
      case ARM_INS_VLDMIA: return translate_list(false, false, register_at(0), writes_back_, operands_.subspan(1));
      case ARM_INS_LDMDB: return translate_list(false, true, register_at(0), writes_back_, operands_.subspan(1));
      case ARM_INS_STR:
      case ARM_INS_STRD: return translate_single(true);
      case ARM_INS_LDR:
      case ARM_INS_LDRD: return translate_single(false);
      case ARM_INS_ADD:
      case ARM_INS_ADDW: return translate_add(1);
      case ARM_INS_SUB:
      case ARM_INS_SUBW: return translate_add(-1);
      case ARM_INS_MOV: out_.move = {register_at(0), register_at(1)}; return true;
      default: return false;
    }
  }

  bool translate_list(bool is_store, bool descends, Register base, bool writes_back, std::span<const cs_arm_op> list) {
    std::int32_t bytes = 0;
    out_.transfer = {.is_store = is_store, .base = base};
    for (const cs_arm_op& operand : list) {
      bytes += operand.reg >= ARM_REG_D0 && operand.reg <= ARM_REG_D31 ? 8 : 4;
      if (arm_register(operand) != kNoRegister) out_.transfer.add(arm_register(operand));
    }
    if (descends) out_.transfer.offset = -bytes;
    if (writes_back) out_.move = {base, base, descends ? -bytes : bytes};
    return true;
  }

  bool translate_single(bool is_store) {
    const std::size_t count = id_ == ARM_INS_LDRD || id_ == ARM_INS_STRD ? 2 : 1;
    if (operands_.size() <= count || operands_[count].type != ARM_OP_MEM) return false;
    const arm_op_mem& memory = operands_[count].mem;
    const cs_arm_op* post_index = operands_.size() > count + 1 ? &operands_[count + 1] : nullptr;
    const Register base = arm_register(memory.base);
    if (memory.index != ARM_REG_INVALID || (post_index != nullptr && post_index->type != ARM_OP_IMM)) {
      for (std::size_t i = 0; i < count && !is_store; ++i) clobber(register_at(i));
      if (writes_back_ || post_index != nullptr) clobber(base);
      return true;
    }
    out_.transfer = {.is_store = is_store, .base = base, .offset = memory.disp};
    for (std::size_t i = 0; i < count; ++i) out_.transfer.add(register_at(i));
    if (post_index != nullptr) {
      // Capstone gives a negative step either as a flag or as a sign, and "-0" as the lowest integer.
      const std::int32_t step = fits_operand(post_index->imm) ? post_index->imm : 0;
      out_.move = {base, base, post_index->subtracted && step > 0 ? -step : step};
    } else if (writes_back_) {
      out_.move = {base, base, memory.disp};
    }
    return true;
  }

  bool translate_add(std::int32_t sign) {
    const cs_arm_op& amount = operands_.back();
    if (amount.type != ARM_OP_IMM || operands_.size() > 3 || !fits_operand(amount.imm) || register_at(0) == kArmPc) {
      clobber(register_at(0));
    } else {
      out_.move = {register_at(0), register_at(operands_.size() - 2), sign * amount.imm};
    }
    return true;
  }

  const Code& code_;
  std::uint64_t thumb_;
  std::uint64_t at_;
  unsigned id_;
  bool writes_back_;
  std::span<const cs_arm_op> operands_;
  Instruction out_;
};

bool starts_thumb_instruction(const Code& code, std::uint64_t at) {
  // Only the first half of a wide instruction, or a second half, can be this large.
  constexpr std::uint64_t kLongestRun = 32;
  std::uint64_t run = 0;
  while (run < kLongestRun && code.u16(at - 2 * run - 2) >= 0xe800) ++run;
  return run % 2 == 0;
}

/// Where the instruction at `at` loads from, if it is a load of a constant that lies ahead.
std::optional<std::uint64_t> literal_ahead(const Code& code, std::uint64_t at, bool is_thumb) {
  std::uint32_t word = code.u32(at);
  if (is_thumb) word = std::rotl(word, 16);
  const std::uint64_t base = is_thumb ? (at + 4) & ~std::uint64_t{3} : at + 8;
  if (is_thumb && word >> 27 == 0b01001) return base + std::uint64_t{4} * (word >> 16 & 0xff);
  if (word >> 16 == (is_thumb ? 0xf8df : 0xe59f)) return base + (word & 0xfff);
  if ((word & 0xffbf0e00) == 0xed9f0a00) return base + std::uint64_t{4} * (word & 0xff);  // vldr
  return std::nullopt;
}

/// Compilers put a function's constants right after a call that never returns. Read as code, they lead anywhere.
bool is_pool_after_call(const Code& code, CodePosition position) {
  const bool is_thumb = code.is_thumb(position);
  const std::uint64_t pool = code.offset_of(position);
  const auto is_nop = [&](std::uint64_t at) { return is_thumb ? code.u16(at) == 0xbf00 : code.u32(at) == 0xe320f000; };
  const std::uint64_t stride = is_thumb ? 2 : 4;
  if (pool % 4 != 0 || !follows_call(code, position - (is_nop(pool - stride) ? stride : 0))) return false;
  constexpr std::uint64_t kLoadReach = 4096;
  for (std::uint64_t at = pool - std::min(pool, kLoadReach); at < pool; at += stride) {
    if (literal_ahead(code, at, is_thumb) == pool && (!is_thumb || starts_thumb_instruction(code, at))) return true;
  }
  return false;
}

/// A run of conditional instructions is read as a branch around the run, followed by unconditional ones.
class Arm32Decoder final : public InstructionDecoder {
 public:
  Instruction decode(const Code& code, CodePosition position) override {
    if (is_pool_after_call(code, position)) return {};
    return code.is_thumb(position) ? decode_thumb(code, position) : decode_arm(code, position);
  }

 private:
  Instruction decode_thumb(const Code& code, CodePosition position) {
    const std::uint16_t first = code.u16(position - 1);
    // Capstone would carry an IT instruction's state over to whatever it decodes next, so it never sees one.
    if ((first & 0xff00) == 0xbf00 && (first & 0xf) != 0) {
      CodePosition end = position + 2;
      for (int left = 4 - std::countr_zero(first); left > 0; --left) end += code.u16(end - 1) >= 0xe800 ? 4U : 2U;
      return {.size = 2, .flow = Flow::next, .otherwise = end};
    }
    const cs_insn* decoded = thumb_.decode(code.image, position - 1);
    if (decoded == nullptr) return {};
    Instruction out = ArmTranslation(code, position, *decoded).translate(thumb_);
    if (decoded->id == ARM_INS_B && decoded->detail->arm.cc != ARM_CC_AL) out.otherwise = position + out.size;
    return out;
  }

  Instruction decode_arm(const Code& code, CodePosition position) {
    const cs_insn* decoded = position % 4 == 0 && code.u32(position) != 0 ? arm_.decode(code.image, position) : nullptr;
    if (decoded == nullptr) return {};
    Instruction out = ArmTranslation(code, position, *decoded).translate(arm_);
    constexpr std::uint32_t kAlways = 0xe;
    constexpr std::uint64_t kLongestRun = 64;
    const auto condition = [&](CodePosition at) { return code.u32(at) >> 28; };
    const bool continues_run = condition(position - 4) == condition(position);
    if (condition(position) < kAlways && !continues_run) {
      CodePosition end = position + 4;
      while (condition(end) == condition(position) && end - position < kLongestRun) end += 4;
      out.otherwise = end;
    }
    return out;
  }

  Disassembler arm_{CS_ARCH_ARM, CS_MODE_ARM};
  Disassembler thumb_{CS_ARCH_ARM, CS_MODE_THUMB};
};

}  // namespace

std::unique_ptr<InstructionDecoder> make_decoder(Abi) { return std::make_unique<Arm32Decoder>(); }

}  // namespace regprof::unwind::arm32
