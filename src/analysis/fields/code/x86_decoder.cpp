// Capstone gives the operands. Its flags for what is read and written are wrong for many instructions, so the rule here
// is Intel's: the first operand is written, except by the instructions that are listed as only reading it.

#include <algorithm>

#include "abi/register_view.h"
#include "analysis/fields/code/decoders.h"
#include "elf/disassembler.h"
#include "regprof/error.h"

namespace regprof::fields {
namespace {

constexpr Register kRax = 0;
constexpr Register kRdx = 1;
constexpr Register kRbp = 6;
constexpr Register kRsp = 7;

bool only_reads_first_operand(const cs_insn& instruction) {
  constexpr auto kReaders =
      std::to_array<unsigned>({X86_INS_CMP, X86_INS_TEST, X86_INS_BT, X86_INS_PUSH, X86_INS_CALL, X86_INS_JMP,
                               X86_INS_DIV, X86_INS_IDIV, X86_INS_MUL, X86_INS_LDMXCSR, X86_INS_VLDMXCSR});
  const std::string_view name = instruction.mnemonic;
  const bool is_x87_store = name.starts_with("fst") || name.starts_with("fist") || name.starts_with("fnst");
  return std::ranges::count(kReaders, instruction.id) != 0 || name.starts_with("prefetch") ||
         (name.starts_with('f') && !is_x87_store) ||
         (instruction.id == X86_INS_IMUL && instruction.detail->x86.op_count == 1);
}

class X86Decoder {
 public:
  X86Decoder() {
    if (!capstone_) throw Error("cannot load the Capstone library", "Install it: on Debian it is libcapstone4.");
    for (std::size_t number = 1; number < general_.size(); ++number) {
      const auto view = find_register_view(Abi::x86_64, capstone_.register_name(static_cast<std::uint16_t>(number)));
      general_[number] = view && view->reg < abi_.pc ? view->reg : kNoRegister;
    }
  }

  Operation decode(Bytes code, std::size_t at, ElfAddress start) {
    result_ = {.address = start + at};
    instruction_ = capstone_.decode(code, at, start.value);
    const std::size_t vector_length = x86_vector_instruction_length(code.subspan(at));
    if (instruction_ == nullptr || (vector_length > 1 && vector_length != instruction_->size)) {
      result_.size = static_cast<std::uint8_t>(vector_length);
      result_.memory.emplace();
      result_.changed = ~(1U << kRsp);
      return result_;
    }
    result_.size = static_cast<std::uint8_t>(instruction_->size);
    operands_ = std::span(instruction_->detail->x86.operands, instruction_->detail->x86.op_count);
    result_.is_padding = instruction_->id == X86_INS_NOP || instruction_->id == X86_INS_INT3;
    if (result_.is_padding) return result_;
    result_.fuses_with_branch = instruction_->id == X86_INS_CMP || instruction_->id == X86_INS_TEST;
    result_.is_interruptible = instruction_->id == X86_INS_DIV || instruction_->id == X86_INS_IDIV;
    add_memory(code[at] == std::byte{0x62});
    add_clobbers();
    add_flow();
    add_stack_effects();
    if (!operands_.empty() && register_of(operands_[0]) != kNoRegister && operands_[0].size >= 4) add_arithmetic();
    return result_;
  }

 private:
  [[nodiscard]] Register general(unsigned number) const {
    return number != 0 && number < general_.size() ? general_[number] : kNoRegister;
  }
  [[nodiscard]] Register register_of(const cs_x86_op& operand) const {
    return operand.type == X86_OP_REG ? general(operand.reg) : kNoRegister;
  }
  [[nodiscard]] Register whole_register_of(const cs_x86_op& operand) const {
    return operand.size == 8 ? register_of(operand) : kNoRegister;
  }

  [[nodiscard]] std::optional<Sum> address_of(const x86_op_mem& memory) const {
    if (memory.segment == X86_REG_GS || instruction_->detail->x86.addr_size != 8) return std::nullopt;
    if (memory.base == X86_REG_RIP) {
      return Sum{.constant = static_cast<std::int64_t>((result_.end() + static_cast<std::uint64_t>(memory.disp)).value),
                 .origin = Origin::image};
    }
    if (memory.index != X86_REG_INVALID && general(memory.index) == kNoRegister) return std::nullopt;
    return Sum{{Term{general(memory.base)}, Term{general(memory.index), memory.scale}},
               memory.disp,
               memory.segment == X86_REG_FS ? Origin::thread : Origin::zero};
  }

  void add_memory(bool is_evex) {
    const auto operand = std::ranges::find(operands_, X86_OP_MEM, &cs_x86_op::type);
    if (operand == operands_.end() || instruction_->id == X86_INS_LEA) return;
    const std::string_view name = instruction_->mnemonic;
    MemoryOperand& memory = result_.memory.emplace();
    const bool repeats = name.starts_with("rep") && !name.ends_with("ret");
    // Capstone scales some of EVEX's short displacements wrongly, and takes a gather's index for a general register.
    const bool is_doubtful = (is_evex && operand->mem.disp != 0 && operand->mem.base != X86_REG_RIP) ||
                             name.find("gather") != std::string_view::npos ||
                             name.find("scatter") != std::string_view::npos;
    result_.is_interruptible |= repeats;
    if (repeats || is_doubtful || std::ranges::count(operands_, X86_OP_MEM, &cs_x86_op::type) > 1) return;
    memory.address = address_of(operand->mem);
    memory.size = operand->size;
    // Capstone gives these the size of their register.
    if (name.ends_with("comisd")) memory.size = 8;
    if (name.ends_with("comiss")) memory.size = 4;
    memory.writes =
        instruction_->id == X86_INS_XCHG || (operand == operands_.begin() && !only_reads_first_operand(*instruction_));
    if (memory.writes && instruction_->id == X86_INS_MOV) memory.stored[0] = whole_register_of(operands_.back());
  }

  void add_clobbers() {
    const bool keeps_first = operands_.empty() || only_reads_first_operand(*instruction_);
    const bool only_compares = result_.fuses_with_branch || instruction_->id == X86_INS_BT;
    for (const std::uint16_t number : capstone_.written_registers()) {
      if (!only_compares) result_.clobber(general(number));
    }
    if (!keeps_first) result_.clobber(register_of(operands_[0]));
    const unsigned id = instruction_->id;
    if ((id == X86_INS_XCHG || id == X86_INS_XADD || id == X86_INS_MULX) && operands_.size() >= 2) {
      result_.clobber(register_of(operands_[1]));
    }
    if (id == X86_INS_CMPXCHG || id == X86_INS_CMPXCHG8B || id == X86_INS_CMPXCHG16B) result_.clobber(kRax);
    if (id == X86_INS_CMPXCHG8B || id == X86_INS_CMPXCHG16B) result_.clobber(kRdx);
    if (id == X86_INS_CDQE) result_.assign(kRax, Assignment::Kind::narrow_sum, Sum::of(kRax));
  }

  void add_flow() {
    const auto is_in = [&](std::uint8_t group) {
      return std::ranges::count(std::span(instruction_->detail->groups, instruction_->detail->groups_count), group) !=
             0;
    };
    if (is_in(CS_GRP_CALL) || is_in(CS_GRP_INT) || instruction_->id == X86_INS_SYSCALL) {
      result_.call(abi_);
      result_.changed &= ~(1U << kRsp);
    } else if (is_in(CS_GRP_RET) || instruction_->id == X86_INS_UD2 || instruction_->id == X86_INS_HLT) {
      result_.flow = Flow::stop;
    } else if (is_in(CS_GRP_JUMP) || is_in(CS_GRP_BRANCH_RELATIVE)) {
      result_.flow = instruction_->id == X86_INS_JMP ? Flow::jump : Flow::branch;
    }
    if (result_.flow != Flow::next && result_.flow != Flow::stop && !is_in(CS_GRP_INT) && !operands_.empty() &&
        operands_[0].type == X86_OP_IMM) {
      result_.target = ElfAddress{static_cast<std::uint64_t>(operands_[0].imm)};
    }
  }

  void add_stack_effects() {
    using enum Assignment::Kind;
    if (instruction_->id == X86_INS_PUSH && !operands_.empty()) {
      if (!result_.memory) result_.memory = {Sum::of(kRsp, -8), 8, true, {register_of(operands_[0]), kNoRegister}};
      result_.assign(kRsp, sum, Sum::of(kRsp, -8));
    } else if (instruction_->id == X86_INS_POP && !operands_.empty()) {
      if (!result_.memory) result_.memory = {Sum::of(kRsp), 8};
      result_.assign(kRsp, sum, Sum::of(kRsp, 8));
      result_.assign(register_of(operands_[0]), load, Sum::of(kRsp));
    } else if (instruction_->id == X86_INS_LEAVE) {
      result_.memory = {Sum::of(kRbp), 8};
      result_.clobber(kRbp);
      result_.assign(kRsp, sum, Sum::of(kRbp, 8));
    }
  }

  /// `target + sign * source`
  [[nodiscard]] std::optional<Sum> added(Register target, const cs_x86_op& source, std::int64_t sign) const {
    if (source.type == X86_OP_IMM) return Sum::of(target, wrapping_product(source.imm, sign));
    if (register_of(source) == kNoRegister) return std::nullopt;
    return Sum{{Term{target}, Term{register_of(source), sign}}};
  }

  [[nodiscard]] std::optional<Sum> sum_of(Register target, const cs_x86_op& last) const {
    const Register source = last.size >= 4 ? register_of(last) : kNoRegister;
    const bool is_immediate = last.type == X86_OP_IMM;
    switch (instruction_->id) {
      case X86_INS_MOV:
      case X86_INS_MOVABS:
        if (is_immediate) return Sum{.constant = last.imm};
        return source != kNoRegister ? std::optional(Sum::of(source)) : std::nullopt;
      case X86_INS_MOVSXD:
        return source != kNoRegister ? std::optional(Sum{{Term{source, 1, true}, Term{}}}) : std::nullopt;
      case X86_INS_LEA: return address_of(last.mem);
      case X86_INS_ADD: return added(target, last, 1);
      case X86_INS_SUB: return source == target ? Sum{} : added(target, last, -1);
      case X86_INS_INC: return Sum::of(target, 1);
      case X86_INS_DEC: return Sum::of(target, -1);
      case X86_INS_NEG: return Sum{{Term{target, -1}, Term{}}};
      case X86_INS_XOR: return source == target ? std::optional(Sum{}) : std::nullopt;
      case X86_INS_SHL:
      case X86_INS_SAL:
        if (!is_immediate || last.imm < 0 || last.imm > 31) return std::nullopt;
        return Sum{{Term{target, std::int64_t{1} << last.imm}, Term{}}};
      case X86_INS_IMUL:
        if (operands_.size() == 2 && source != kNoRegister) return Sum{{Term{target, 1, false, source}, Term{}}};
        if (operands_.size() != 3) return std::nullopt;
        if (register_of(operands_[1]) == kNoRegister) return Sum{{Term{kAnyNumber, last.imm}, Term{}}};
        return Sum{{Term{register_of(operands_[1]), last.imm}, Term{}}};
      default: return std::nullopt;
    }
  }

  void add_arithmetic() {
    using enum Assignment::Kind;
    const Register target = register_of(operands_[0]);
    const cs_x86_op& last = operands_.back();
    const bool is_whole = operands_[0].size == 8;
    const std::optional<Sum> address = result_.memory ? result_.memory->address : std::nullopt;
    if (const std::optional<Sum> value = sum_of(target, last)) {
      result_.assign(target, is_whole ? sum : narrow_sum, *value);
    } else if (instruction_->id == X86_INS_AND && last.type == X86_OP_IMM) {
      result_.assign(target, masked, Sum::of(target, last.imm));
    } else if (instruction_->id == X86_INS_MOV && is_whole && address) {
      result_.assign(target, load, *address);
    } else if (instruction_->id == X86_INS_ADD && is_whole && address) {
      result_.assign(target, plus_load, *address);
    } else if (std::string_view(instruction_->mnemonic).starts_with("cmov") && is_whole) {
      if (address) result_.assign(target, or_load, *address);
      if (register_of(last) != kNoRegister) result_.assign(target, either, {{Term{target}, Term{register_of(last)}}});
    }
  }

  const AbiInfo& abi_ = abi_info(Abi::x86_64);
  Disassembler capstone_{CS_ARCH_X86, CS_MODE_64};
  /// By Capstone's number.
  std::array<Register, X86_REG_ENDING> general_{};
  const cs_insn* instruction_ = nullptr;
  std::span<const cs_x86_op> operands_;
  Operation result_;
};

}  // namespace

void decode_x86_64(Bytes code, ElfAddress start, std::vector<Operation>& operations) {
  X86Decoder decoder;
  for (std::size_t at = 0; at < code.size(); at += operations.back().size) {
    operations.push_back(decoder.decode(code, at, start));
  }
}

}  // namespace regprof::fields
