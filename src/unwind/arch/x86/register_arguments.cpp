#include "unwind/arch/x86/register_arguments.h"

#include <set>
#include <vector>

#include "elf/disassembler.h"
#include "unwind/code/landmarks.h"

namespace regprof::unwind {
namespace {

/// Bits 0 to 2 stand for ax, cx and dx, as the instruction set numbers them.
using ScratchRegisters = unsigned;

ScratchRegisters scratch_among(std::span<const std::uint16_t> names) {
  constexpr std::array<std::array<x86_reg, 4>, 3> kParts{{{X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
                                                          {X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
                                                          {X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH}}};
  ScratchRegisters found = 0;
  for (std::size_t index = 0; index < kParts.size(); ++index) {
    if (std::ranges::find_first_of(names, kParts[index]) != names.end()) found |= 1U << index;
  }
  return found;
}

/// Padding, and the idioms that set a register, name it without using its value.
bool ignores_its_input(const cs_insn& instruction) {
  const cs_x86_op& first = instruction.detail->x86.operands[0];
  const cs_x86_op& second = instruction.detail->x86.operands[1];
  switch (instruction.id) {
    case X86_INS_NOP: return true;
    case X86_INS_XOR:
    case X86_INS_SUB:
    case X86_INS_SBB: return first.type == X86_OP_REG && second.type == X86_OP_REG && first.reg == second.reg;
    case X86_INS_OR: return first.type == X86_OP_REG && second.type == X86_OP_IMM && std::int32_t(second.imm) == -1;
    default: return false;
  }
}

}  // namespace

bool reads_register_arguments(const Code& code, CodePosition entry) {
  constexpr std::size_t kMostSteps = 2000;
  using Point = std::pair<CodePosition, ScratchRegisters>;
  Disassembler disassembler(CS_ARCH_X86, CS_MODE_32);
  std::set<Point> seen;
  for (std::vector<Point> pending{{entry, 0b111}}; !pending.empty() && seen.size() < kMostSteps;) {
    auto [position, untouched] = pending.back();
    pending.pop_back();
    if (untouched == 0 || !seen.emplace(position, untouched).second) continue;
    const cs_insn* instruction = disassembler.decode(code.image, position);
    if (instruction == nullptr || instruction->id == X86_INS_RET || instruction->id == X86_INS_UD2) continue;
    if (!ignores_its_input(*instruction) && (scratch_among(disassembler.read_registers()) & untouched) != 0)
      return true;
    untouched &= ~scratch_among(disassembler.written_registers());

    const CodePosition next = position + instruction->size;
    const cs_x86_op& operand = instruction->detail->x86.operands[0];
    const std::span groups(instruction->detail->groups, instruction->detail->groups_count);
    const bool is_call = instruction->id == X86_INS_CALL;
    const bool has_target = operand.type == X86_OP_IMM && (is_call || std::ranges::count(groups, X86_GRP_JUMP) != 0);
    const auto target = static_cast<CodePosition>(has_target ? operand.imm : 0);
    if (is_call && has_target && is_in_pc_thunk(code, target)) {
      // The thunk is `mov (%esp), REGISTER; ret`.
      pending.emplace_back(next, untouched & ~(1U << (code.u8(target + 1) >> 3 & 7)));
      continue;
    }
    // A callee can be the first to read them. After it they hold its results.
    if (has_target) pending.emplace_back(target, untouched);
    if (!is_call && instruction->id != X86_INS_JMP) pending.emplace_back(next, untouched);
  }
  return false;
}

}  // namespace regprof::unwind
