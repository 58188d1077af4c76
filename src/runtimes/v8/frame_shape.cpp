#include "runtimes/v8/frame_shape.h"

#include <absl/container/flat_hash_set.h>

#include "unwind/arch/architecture.h"

namespace regprof::v8 {
namespace {

using unwind::Flow;
using unwind::Instruction;
using unwind::Machine;
using unwind::Symbolic;

/// push rbp; mov rbp, rsp
constexpr unwind::CodePattern kPrologue = "55 48 89 e5";
/// mov rsp, rbp; pop rbp
constexpr unwind::CodePattern kEpilogue = "48 8b e5 5d";

constexpr Frameless return_address_at_sp(const AbiInfo& abi) { return {Symbolic::Kind::loaded, abi.sp, 0}; }

/// It must be something that the sample has: a register, or a word on the stack.
bool can_be_return_address(Symbolic value, const AbiInfo& abi) {
  if (value.kind == Symbolic::Kind::loaded) return value.base == abi.sp && value.offset >= 0;
  return value.kind == Symbolic::Kind::sum && value.offset == 0 && value.base < abi.pc && value.base != abi.sp &&
         value.base != abi.frame_pointer;
}

/// The write barrier is all that code without a frame calls. It then pops what it has saved, and jumps back.
bool follows_write_barrier(const unwind::Code& code, std::uint64_t position) {
  const auto is_pop = [&](std::uint64_t at) { return (code.u8(at) & 0xf8) == 0x58; };
  while (is_pop(position) || (code.has(position, "41") && is_pop(position + 1))) ++position;
  return code.has(position, "e9") || code.has(position, "eb");
}

/// The offset in `push [rsp + offset]`.
std::optional<std::int32_t> pushed_stack_slot(const unwind::Code& code, std::uint64_t position) {
  if (code.has(position, "ff 34 24")) return 0;
  if (code.has(position, "ff 74 24")) return code.read<std::int8_t>(position + 3);
  return std::nullopt;
}

}  // namespace

ShapeFinder::ShapeFinder()
    : abi_(abi_info(Abi::x86_64)), decoder_(unwind::architecture(abi_.abi).make_decoder(abi_.abi)) {}

Instruction ShapeFinder::decode(const unwind::Code& code, std::uint64_t offset, Origin origin) {
  constexpr std::size_t kMostKept = 24576;
  if (origin != Origin::blob) return decoder_->decode(code, offset);
  if (decoded_.size() == kMostKept) decoded_.clear();
  const auto [known, is_new] = decoded_.try_emplace(offset);
  if (is_new) known->second = decoder_->decode(code, offset);
  return known->second;
}

std::optional<Frameless> ShapeFinder::follow(const unwind::Code& code, std::uint64_t offset, std::size_t budget,
                                             Origin origin) {
  const Register fp = abi_.frame_pointer;
  std::vector<std::pair<std::uint64_t, Machine>> paths{{offset, Machine(abi_)}};
  absl::flat_hash_set<std::uint64_t> visited;
  while (!paths.empty()) {
    auto [position, machine] = std::move(paths.back());
    paths.pop_back();
    for (; budget > 0 && visited.insert(position).second; --budget) {
      Instruction instruction = decode(code, position, origin);
      const bool jumps_away = instruction.flow == Flow::tail_call || instruction.flow == Flow::computed;
      if (instruction.flow == Flow::stops || (jumps_away && origin == Origin::compiler)) break;
      if (instruction.flow == Flow::call && !follows_write_barrier(code, position + instruction.size)) break;
      const bool makes_frame = instruction.move.target == fp && instruction.move.source == abi_.sp;
      if (makes_frame || jumps_away || instruction.flow == Flow::returns) {
        const Symbolic found = machine.load(machine.sp().plus(makes_frame ? abi_.pointer_bytes : 0));
        if (can_be_return_address(found, abi_)) return found;
        break;
      }
      // A tail call with more arguments moves the return address so. The pc serves as a spare register.
      if (const std::optional<std::int32_t> source = pushed_stack_slot(code, position)) {
        machine.execute({.transfer = {.base = abi_.sp, .count = 1, .offset = *source, .registers = {abi_.pc}}});
        instruction.transfer.registers[0] = abi_.pc;
      }
      machine.execute(instruction);
      if (machine.value(fp) != Symbolic::initial(fp)) return std::nullopt;
      position += instruction.size;
      if (instruction.flow != Flow::jump) continue;
      // Slow paths lie out of line, so the way on without the jump is the shorter one.
      if (instruction.otherwise) paths.emplace_back(*instruction.target, machine);
      if (!instruction.otherwise) position = *instruction.target;
    }
  }
  return std::nullopt;
}

std::optional<Frameless> ShapeFinder::in_builtins(Bytes builtins, std::uint64_t offset) {
  constexpr std::size_t kBudget = 2000;
  return follow({&abi_, builtins}, offset, kBudget, Origin::blob);
}

std::optional<Frameless> ShapeFinder::in_trampoline(Bytes code, std::uint64_t offset) {
  return follow({&abi_, code}, offset, code.size(), Origin::trampoline);
}

std::optional<Frameless> ShapeFinder::in_compiled_code(Bytes bytes, std::uint64_t offset) {
  constexpr std::uint64_t kReach = 48;
  const unwind::Code code{&abi_, bytes};
  const std::uint64_t ahead = std::min<std::uint64_t>(offset + kReach, bytes.size());
  const bool is_near_an_end = code.has(offset, "c3") || code.has(offset, "c2") ||
                              kEpilogue.find_before(bytes, offset, kReach) ||
                              (ahead > offset && kPrologue.find_before(bytes, ahead, ahead - offset - 1));
  return is_near_an_end ? follow(code, offset, kReach, Origin::compiler) : std::nullopt;
}

std::optional<Frameless> ShapeFinder::in_baseline_code(Bytes bytes, std::uint64_t offset) {
  constexpr std::uint64_t kLongestPrologue = 96;
  if (offset > kLongestPrologue) return std::nullopt;
  for (std::uint64_t position = 0; position < offset;) {
    const Instruction instruction = decoder_->decode({&abi_, bytes}, position);
    if (instruction.flow == Flow::call || instruction.flow == Flow::stops) return std::nullopt;
    position += instruction.size;
  }
  return return_address_at_sp(abi_);
}

std::optional<Frameless> ShapeFinder::in_memory(const TargetMemory& memory, Address pc) {
  constexpr std::uint64_t kBefore = 56;
  std::array<std::byte, 128> window{};
  for (int jumps = 0; jumps < 3; ++jumps) {
    // The first code in a mapping has nothing before it.
    const std::uint64_t offset = memory.read(pc - kBefore, window) ? kBefore : 0;
    if (offset == 0 && memory.read_some(pc, window) == 0) return std::nullopt;
    // WebAssembly is called through a table of jumps, and a regexp starts with a jump to its prologue.
    const unwind::Code code{&abi_, window};
    if (!code.has(offset, "e9")) return in_compiled_code(window, offset);
    pc = pc + 5 + unwind::sign_extend(code.u32(offset + 1), 32);
  }
  return std::nullopt;
}

ReturnSite classify_return_site(Bytes builtins, std::uint64_t offset) {
  /// mov r12, [rbp - 0x20]
  constexpr unwind::CodePattern kReloadBytecode = "4c 8b 65 e0";
  /// pop rax; mov rsp, [rax + caller_frame_top]
  constexpr unwind::CodePattern kWriteNewFrames = "58 48 8b 60";
  constexpr std::uint64_t kReach = 20;
  const unwind::Code code{&abi_info(Abi::x86_64), builtins};
  if (offset >= builtins.size()) return ReturnSite::other;
  // The interpreted frames that the deoptimizer writes return to the start of a built-in function.
  if (code.has(offset, kReloadBytecode) || !unwind::architecture(Abi::x86_64).landmarks.follows_call(code, offset))
    return ReturnSite::interpreter;
  const bool writes_new_frames = kWriteNewFrames.find_before(builtins, offset + kReach + 4, kReach).has_value();
  return writes_new_frames ? ReturnSite::dropped_frame : ReturnSite::other;
}

bool is_regexp(Bytes stub) { return unwind::CodePattern("e9").matches(stub, 0); }

bool is_interpreter_trampoline(Bytes stub) {
  constexpr std::uint64_t kLongest = 2048;
  /// call rcx; mov r12, [rbp - 0x20]
  constexpr unwind::CodePattern kDispatch = "ff d1 4c 8b 65 e0";
  return stub.size() < kLongest && kDispatch.find_before(stub, stub.size(), kLongest);
}

}  // namespace regprof::v8
