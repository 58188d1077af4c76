#include "capture/heap/patch/x86_detour.h"

#include <algorithm>
#include <optional>

#include "base/byte_writer.h"
#include "elf/disassembler.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::uint8_t kCallOpcode = 0xe8;
constexpr std::uint8_t kJumpOpcode = 0xe9;
constexpr std::uint8_t kShortJumpOpcode = 0xeb;
constexpr std::uint8_t kBreakpointOpcode = 0xcc;

/// Writes code that will stand at a known address.
class DetourAssembler : public ByteWriter {
 public:
  DetourAssembler(ByteBuffer& code, Address start) : ByteWriter(code, std::endian::little), start_(start) {}

  [[nodiscard]] Address here() const { return start_ + offset(); }
  void opcodes(std::initializer_list<std::uint8_t> list) {
    for (const std::uint8_t byte : list) u8(byte);
  }
  /// The last field of an instruction.
  void relative(Address target) { write(distance(here() + 4, target)); }
  void jump(Address target) {
    u8(kJumpOpcode);
    relative(target);
  }

  static std::int32_t distance(Address from, Address to) {
    const auto bytes = static_cast<std::int64_t>(to.value - from.value);
    if (bytes < INT32_MIN || bytes > INT32_MAX) throw Error("there is no free memory near its code");
    return static_cast<std::int32_t>(bytes);
  }

 private:
  Address start_;
};

bool is_in_group(const cs_insn& instruction, cs_group_type group) {
  return std::ranges::count(std::span(instruction.detail->groups, instruction.detail->groups_count), group) != 0;
}

std::optional<Address> direct_target(const cs_insn& instruction) {
  const cs_x86& details = instruction.detail->x86;
  const bool is_branch = is_in_group(instruction, CS_GRP_JUMP) || is_in_group(instruction, CS_GRP_CALL) ||
                         is_in_group(instruction, CS_GRP_BRANCH_RELATIVE);
  if (!is_branch || details.op_count != 1 || details.operands[0].type != X86_OP_IMM) return std::nullopt;
  return Address{static_cast<std::uint64_t>(details.operands[0].imm)};
}

void move_branch(const cs_insn& instruction, Address target, DetourAssembler& out) {
  const std::uint8_t* opcode = instruction.detail->x86.opcode;
  if (opcode[0] == kCallOpcode) {
    // It must return into the function, whose unwind rules cover that address.
    const std::uint64_t return_address = instruction.address + instruction.size;
    out.u8(0x68);  // push
    out.u32(static_cast<std::uint32_t>(return_address));
    out.opcodes({0xc7, 0x44, 0x24, 0x04});  // mov dword [rsp + 4]
    out.u32(static_cast<std::uint32_t>(return_address >> 32));
    return out.jump(target);
  }
  if (opcode[0] == kJumpOpcode || opcode[0] == kShortJumpOpcode) return out.jump(target);
  const bool is_short_condition = (opcode[0] & 0xf0) == 0x70;
  if (!is_short_condition && opcode[0] != 0x0f) throw Error("it starts with a branch that has no long form");
  out.opcodes({0x0f, static_cast<std::uint8_t>(0x80 | (opcode[is_short_condition ? 0 : 1] & 0x0f))});
  out.relative(target);
}

void move_instruction(const cs_insn& instruction, DetourAssembler& out) {
  if (const std::optional<Address> target = direct_target(instruction)) return move_branch(instruction, *target, out);
  if (is_in_group(instruction, CS_GRP_CALL) || is_in_group(instruction, CS_GRP_INT))
    throw Error("it starts with an instruction that cannot be moved");
  const std::size_t start = out.offset();
  const Bytes bytes = std::as_bytes(std::span(instruction.bytes, instruction.size));
  out.bytes(bytes);
  const cs_x86& details = instruction.detail->x86;
  for (const cs_x86_op& operand : std::span(details.operands, details.op_count)) {
    if (operand.type != X86_OP_MEM || operand.mem.base != X86_REG_RIP) continue;
    const std::size_t field = details.encoding.disp_offset;
    if (field + 4 > bytes.size() || load<std::int32_t>(bytes.data() + field, std::endian::little) != operand.mem.disp)
      throw Error("it starts with an instruction that cannot be moved");
    const Address data{instruction.address + instruction.size + static_cast<std::uint64_t>(operand.mem.disp)};
    out.overwrite(start + field, DetourAssembler::distance(out.here(), data));
  }
}

void check_no_branch_into_jump(const DetourRequest& request, Disassembler& disassembler) {
  for (std::size_t offset = 0; offset < request.body.size();) {
    const cs_insn* instruction = disassembler.decode(request.body, offset, request.function.value);
    const std::optional<Address> target = instruction != nullptr ? direct_target(*instruction) : std::nullopt;
    if (target && *target != request.function && *target - request.function < kDetourJumpBytes)
      throw Error("it branches back into its first instructions");
    offset += instruction != nullptr ? instruction->size : x86_vector_instruction_length(request.body.subspan(offset));
  }
}

/// The trampoline follows it.
void write_stub(const DetourRequest& request, DetourAssembler& out) {
  constexpr std::size_t kPointersOffset = 32;
  const Address pointers = request.stub + kPointersOffset;
  const Address trampoline = pointers + 16;
  if (request.skips_absurd_sizes) {
    out.opcodes({0x49, 0x89, 0xfb, 0x49, 0xc1, 0xeb, 40, 0x0f, 0x85});  // mov r11, rdi; shr r11, 40; jnz
    out.relative(trampoline);
  }
  out.opcodes({0x4c, 0x8d, 0x1d});  // lea r11, [rip + ...]
  out.relative(pointers);
  out.opcodes({0xff, 0x25});  // jmp [rip + ...]
  out.relative(pointers + 8);
  out.pad_to(kPointersOffset);
  out.u64(trampoline.value);
  out.u64(request.hook.value);
}

}  // namespace

Detour make_x86_detour(const DetourRequest& request) {
  Disassembler disassembler(CS_ARCH_X86, CS_MODE_64);
  if (!disassembler) throw Error("Capstone is not installed", "Install libcapstone.");
  check_no_branch_into_jump(request, disassembler);

  Detour detour;
  DetourAssembler out(detour.stub, request.stub);
  write_stub(request, out);
  std::size_t offset = 0;
  while (offset < kDetourJumpBytes) {
    const cs_insn* instruction = disassembler.decode(request.live, offset, request.function.value);
    if (instruction == nullptr) throw Error("it starts with an unknown instruction");
    const bool is_breakpoint = instruction->bytes[0] == kBreakpointOpcode;
    if (offset < request.body.size()) {
      if (is_breakpoint) throw Error("a debugger or a uprobe has a breakpoint on it", "End that one first.");
      if (offset != 0) detour.moved.emplace_back(request.function + offset, out.here());
      move_instruction(*instruction, out);
    } else if (!is_breakpoint && instruction->id != X86_INS_NOP) {
      throw Error("it is shorter than a jump");
    }
    offset += instruction->size;
  }
  out.jump(request.function + offset);
  DetourAssembler(detour.jump, request.function).jump(request.stub);
  return detour;
}

}  // namespace regprof
