// On x86-64 a prologue pushes registers, lowers sp, and then points rbp at the saved rbp. Small methods skip the last
// part, so the frame pointers alone would skip their callers. Only an epilogue pops. An exception handler is a function
// of its own inside its method, but runs with the method's rbp, and so is left as the method is.
//
// On arm64 each method that calls another makes a frame record.

#include "runtimes/dotnet/frame_rules.h"

#include "unwind/code/code.h"

namespace regprof::dotnet {
namespace {

using unwind::Code;
using Base = FrameRule::Base;

/// No thread's stack is this large.
constexpr std::int64_t kLargestFrame = 1 << 28;

struct Operand {
  std::int64_t value = 0;
  /// Of the whole instruction.
  std::size_t size = 0;
};

/// For an instruction that has one form with an operand of a byte, and one with four.
std::optional<Operand> operand_at(const Code& code, std::size_t at, const unwind::CodePattern& short_form,
                                  const unwind::CodePattern& long_form) {
  if (code.has(at, short_form)) return {{code.read<std::int8_t>(at + short_form.size()), short_form.size() + 1}};
  if (code.has(at, long_form)) return {{code.read<std::int32_t>(at + long_form.size()), long_form.size() + 4}};
  return std::nullopt;
}

/// The size of a push or a pop of one register, by `first_opcode`. Zero for any other instruction.
std::size_t push_or_pop_size(const Code& code, std::size_t at, std::uint8_t first_opcode) {
  const std::size_t prefix = code.u8(at) == 0x41 ? 1 : 0;
  return (code.u8(at + prefix) & 0xf8) == first_opcode ? prefix + 1 : 0;
}

/// The size of an instruction that can stand in a prologue, and changes neither sp nor rbp. Zero for any other.
std::size_t harmless_size(const Code& code, std::size_t at) {
  if (code.has(at, "c5 f8 77")) return 3;  // vzeroupper
  // A method that replaces its own code saves registers in that code's frame: mov [rsp + N], reg
  if ((code.u8(at) & 0xfb) == 0x48 && code.has(at + 1, "89 ?? 24")) {
    const unsigned form = code.u8(at + 2) & 0xc7;
    return form == 0x44 ? 5 : form == 0x84 ? 8 : 0;
  }
  return code.has(at, "85 84 24") ? 7 : 0;  // test [rsp - N], eax
}

struct Prologue {
  /// How far sp is below the return address.
  std::int64_t depth = 0;
  /// The same for the slot of the caller's rbp.
  std::optional<std::int64_t> saved_frame_pointer;
  bool has_frame_pointer = false;
  bool is_on_stack_replacement = false;
};

/// What the prologue has done before the instruction at `end`.
Prologue read_prologue(const Code& code, std::uint64_t end) {
  Prologue prologue;
  prologue.is_on_stack_replacement = code.has(0, "48 8b 45 00 50");  // mov rax, [rbp]; push rax
  std::int64_t probed_bytes = 0;
  bool has_lowered_sp = false;
  for (std::size_t at = prologue.is_on_stack_replacement ? 4 : 0; at < end;) {
    std::size_t size = has_lowered_sp ? 0 : push_or_pop_size(code, at, 0x50);
    if (size != 0) {
      prologue.depth += 8;
      if (code.u8(at) == 0x55) prologue.saved_frame_pointer = prologue.depth;
    } else if (const auto lowered = has_lowered_sp ? std::nullopt : operand_at(code, at, "48 83 ec", "48 81 ec")) {
      prologue.depth += lowered->value;
      has_lowered_sp = true;
      size = lowered->size;
    } else if (!has_lowered_sp && code.has(at, "4c 8d 9c 24")) {  // lea r11, [rsp - N], for the helper that probes
      probed_bytes = -std::int64_t{code.read<std::int32_t>(at + 4)};
      size = 8;
    } else if (probed_bytes != 0 && (code.has(at, "e8") || code.has(at, "ff 15"))) {
      size = code.has(at, "e8") ? 5 : 6;
    } else if (probed_bytes != 0 && code.has(at, "49 8b e3")) {  // mov rsp, r11
      prologue.depth += std::exchange(probed_bytes, 0);
      has_lowered_sp = true;
      size = 3;
    } else {
      size = harmless_size(code, at);
    }
    if (size == 0) {
      // Without a frame pointer rbp is a register like any other, and can get the address of a variable.
      const auto height = code.has(at, "48 8b ec") || code.has(at, "48 8d 2c 24")
                              ? Operand{}
                              : operand_at(code, at, "48 8d 6c 24", "48 8d ac 24");
      prologue.has_frame_pointer = height && height->value == prologue.depth - 8 &&
                                   (prologue.is_on_stack_replacement || prologue.saved_frame_pointer == 8);
      break;
    }
    at += size;
  }
  if (prologue.depth < 0 || prologue.depth > kLargestFrame) return {};
  return prologue;
}

/// Whether the instruction at `at` returns, or is a tail call.
bool leaves_method(const Code& after, std::size_t at, const MethodCode& method) {
  if (after.has(at, "c3")) return true;
  if (const std::optional<Operand> jump = operand_at(after, at, "eb", "e9"))
    return method.offset + at + jump->size + static_cast<std::uint64_t>(jump->value) >= method.size;
  const std::uint8_t prefix = (after.u8(at) & 0xf0) == 0x40 ? after.u8(at++) : 0;
  const std::uint8_t operand = after.u8(at + 1);
  if (after.u8(at) != 0xff || (operand & 0x38) != 0x20) return false;
  // A switch jumps through a register too. The compiler gives a tail call a needless REX.W, to tell them apart.
  return operand < 0xc0 || (prefix & 8) != 0;
}

/// An epilogue's first instruction raises sp. Until it has run, the rule for the method's body holds.
std::optional<FrameRule> rule_in_epilogue(const Code& after, const MethodCode& method) {
  FrameRule rule{Base::stack_pointer, 0, std::nullopt};
  rule.is_in_epilogue = true;
  std::size_t at = 0;
  for (std::size_t size = 0; (size = push_or_pop_size(after, at, 0x58)) != 0; at += size) {
    if (after.u8(at) == 0x5d) rule.frame_pointer_slot = rule.return_slot;
    rule.return_slot += 8;
  }
  return at != 0 || leaves_method(after, at, method) ? std::optional(rule) : std::nullopt;
}

/// Up to .NET 9, a handler's prologue gets its method's sp into rbp, stores that, and only then adds the difference.
std::int32_t frame_pointer_shortfall(const Code& before, const Code& after) {
  const std::size_t store = after.has(0, "48 89 2c 24") ? 4 : after.has(0, "48 89 6c 24") ? 5 : 0;
  const std::optional<Operand> added = operand_at(after, store, "48 8d 6d", "48 8d ad");
  const std::size_t end = before.image.size();
  const bool has_stored = before.has(end - 4, "48 89 2c 24") || before.has(end - 5, "48 89 6c 24");
  const bool is_in_handler = added && (store != 0 || has_stored) && added->value > 0 && added->value < kLargestFrame;
  return is_in_handler ? static_cast<std::int32_t>(added->value) : 0;
}

FrameRule x86_64_rule(const MethodCode& method) {
  const AbiInfo* abi = &abi_info(Abi::x86_64);
  const Code after{abi, method.after};
  if (const auto rule = method.is_return_address ? std::nullopt : rule_in_epilogue(after, method)) return *rule;

  const Prologue prologue = read_prologue({abi, method.start}, method.offset);
  if (prologue.has_frame_pointer) {
    const std::int32_t shortfall = method.is_return_address ? 0 : frame_pointer_shortfall({abi, method.before}, after);
    return {Base::frame_pointer, shortfall + 8, shortfall, static_cast<std::int32_t>(prologue.depth - 8),
            prologue.is_on_stack_replacement};
  }
  // rbp is still that of the code that is replaced.
  if (prologue.is_on_stack_replacement) return {};
  FrameRule rule{Base::stack_pointer, static_cast<std::int32_t>(prologue.depth), std::nullopt};
  if (prologue.saved_frame_pointer)
    rule.frame_pointer_slot = static_cast<std::int32_t>(prologue.depth - *prologue.saved_frame_pointer);
  return rule;
}

FrameRule arm64_rule(const MethodCode& method) {
  const auto sets_frame_pointer = [](std::uint32_t word) { return (word & 0xffc003ff) == 0x910003fd; };
  const auto loads_frame_record = [](std::uint32_t word) { return (word & 0xfe407fff) == 0xa8407bfd; };
  const auto raises_sp = [](std::uint32_t word) { return (word & 0xff8003ff) == 0x910003ff; };
  const auto loads_from_stack = [](std::uint32_t word) {
    return (word & 0x3a4003e0) == 0x284003e0 || (word & 0xfa4003e0) == 0xf84003e0;
  };
  if (method.is_return_address) return {};
  const FrameRule by_link_register{Base::link_register, 0, std::nullopt};

  const Code start{&abi_info(Abi::arm64), method.start};
  std::size_t at = 0;
  while (at < method.start.size() && !sets_frame_pointer(start.u32(at))) at += 4;
  if (at >= method.start.size() || method.offset <= at) return by_link_register;

  const Code before{start.abi, method.before};
  for (std::size_t end = method.before.size(); end >= 4; end -= 4) {
    const std::uint32_t word = before.u32(end - 4);
    if (loads_frame_record(word)) return by_link_register;
    if (!raises_sp(word) && !loads_from_stack(word)) break;
  }
  return {};
}

}  // namespace

FrameRule frame_rule(Abi abi, const MethodCode& code) {
  return abi == Abi::x86_64 ? x86_64_rule(code) : arm64_rule(code);
}

}  // namespace regprof::dotnet
