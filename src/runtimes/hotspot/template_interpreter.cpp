#include "runtimes/hotspot/template_interpreter.h"

#include <algorithm>

#include "runtimes/hotspot/vm_object.h"
#include "unwind/code/code.h"

namespace regprof::hotspot {
namespace {

using unwind::Code;
using Transit = TemplateInterpreter::Transit;

// DWARF's numbers.
constexpr Register kRbx = 3;
constexpr Register kR13 = 13;
constexpr Register kLr = 30;

constexpr std::uint64_t kLongestExit = 160;

/// The end of the instruction at `at`, if it links a frame: `push rbp; mov rbp, rsp`, or `add x29, sp, #N`.
std::optional<std::uint64_t> end_of_link(const Code& code, std::uint64_t at) {
  const bool links = code.is_x86() ? code.has(at, "55 48 8b ec") : (code.u32(at) & 0xffc003ff) == 0x910003fd;
  return links ? std::optional(at + 4) : std::nullopt;
}

/// `leave; pop A; mov rsp, B; ...; jmp C`. Unless an exception is thrown, C is A.
std::optional<Transit> x86_exit_at(const Code& code, Address base, std::uint64_t at) {
  constexpr std::array<Register, 8> kDwarfNumbers{0, 2, 1, 3, 7, 6, 4, 5};
  const auto register_in = [&](std::uint8_t byte, bool is_high) {
    return is_high ? static_cast<Register>(8 + byte % 8) : kDwarfNumbers[byte % 8];
  };
  if (!code.has(at, "c9")) return std::nullopt;
  const std::uint64_t pop = at + (code.has(at + 1, "41") ? 2 : 1);
  const bool moves_sp =
      (code.u8(pop + 1) & 0xfe) == 0x48 && code.has(pop + 2, "8b") && (code.u8(pop + 3) & 0xf8) == 0xe0;
  if ((code.u8(pop) & 0xf8) != 0x58 || !moves_sp) return std::nullopt;
  for (std::uint64_t jump = pop + 4; jump < at + kLongestExit; ++jump) {
    if ((code.u16(jump) & 0xf8ff) != 0xe0ff) continue;
    return Transit{{base + at + 1, base + jump + 1},
                   false,
                   register_in(code.u8(pop), pop != at + 1),
                   register_in(code.u8(pop + 3), code.has(pop + 1, "49"))};
  }
  return std::nullopt;
}

/// `ldp x29, x30, [sp], #16; ...; and sp, xN, #-16; ...; ret`, or the same with `mov sp, xN`.
std::optional<Transit> arm64_exit_at(const Code& code, Address base, std::uint64_t at) {
  if (!code.has(at, "fd 7b c1 a8")) return std::nullopt;
  std::optional<Register> sender_sp;
  for (std::uint64_t next = at + 4; next < at + kLongestExit; next += 4) {
    const std::uint32_t without_source = code.u32(next) & ~0x3e0U;
    if (without_source == 0x927cec1f || without_source == 0x9100001f) sender_sp = code.u32(next) >> 5 & 31;
    if (!code.has(next, "c0 03 5f d6")) continue;
    return sender_sp ? std::optional(Transit{{base + at + 4, base + next + 4}, false, kLr, *sender_sp}) : std::nullopt;
  }
  return std::nullopt;
}

void add_transits(const Code& code, Address base, bool is_entry, const InterpreterConventions& conventions,
                  std::vector<Transit>& transits) {
  const std::uint64_t size = code.image.size();
  const std::uint64_t stride = code.is_x86() ? 1 : 4;
  std::uint64_t at = 0;
  if (is_entry) {
    // The entries of a few intrinsics, such as Math.sin, never make a frame.
    while (at < size && !end_of_link(code, at)) at += stride;
    at = std::min(end_of_link(code, at).value_or(size), size);
    transits.push_back({.code = {base, base + at}, .is_entry = true, .sender_sp = conventions.sender_sp});
  }
  for (; at < size; at += stride) {
    const std::optional<Transit> exit = code.is_x86() ? x86_exit_at(code, base, at) : arm64_exit_at(code, base, at);
    if (exit && (transits.empty() || transits.back().code.end <= exit->code.start)) transits.push_back(*exit);
  }
}

}  // namespace

InterpreterConventions InterpreterConventions::of(Abi abi, unsigned jdk) {
  if (abi == Abi::x86_64) {
    return {.bytecode_slot = 8, .bytecode = kR13, .method = kRbx, .sender_sp = kR13};
  }
  const Register sender_sp = jdk >= 20 ? 19 : 13;
  return {.bytecode_slot = 9, .bytecode = 22, .method = 12, .sender_sp = sender_sp};
}

std::optional<TemplateInterpreter> TemplateInterpreter::read(const Layout& layout, const TargetMemory& memory,
                                                             const AbiInfo& abi) {
  constexpr std::uint32_t kLargestInterpreter = 4 << 20;
  constexpr std::uint32_t kSmallestCodelet = 16;
  constexpr std::size_t kLongestDescription = 96;
  const VmObject queue =
      VmObject::read(memory, read_pointer(memory, layout.statics.interpreter), layout.stub_queue.size);
  const Address start = queue.pointer(layout.stub_queue.buffer);
  const VmObject all = VmObject::read(memory, start, std::min(queue.u32(layout.stub_queue.end), kLargestInterpreter));

  TemplateInterpreter interpreter;
  interpreter.code_ = {start, start + all.size()};
  const InterpreterConventions conventions = InterpreterConventions::of(abi.abi, layout.jdk);
  std::string description;
  for (std::uint64_t at = 0, bytes = 0; at < all.size(); at += bytes) {
    bytes = all.u32(at + layout.codelet.bytes);
    if (bytes < kSmallestCodelet || bytes > all.size() - at) return std::nullopt;
    description = memory.c_string(all.pointer(at + layout.codelet.description), kLongestDescription).value_or("");
    add_transits({&abi, all.from(at).first(bytes)}, start + at, description.starts_with("method entry point"),
                 conventions, interpreter.transits_);
  }
  // These come last.
  return description == "deoptimization entry points" ? std::optional(std::move(interpreter)) : std::nullopt;
}

const Transit* TemplateInterpreter::transit_at(Address pc) const {
  const auto next = std::ranges::upper_bound(transits_, pc, {}, [](const Transit& one) { return one.code.end; });
  return next != transits_.end() && next->code.contains(pc) ? &*next : nullptr;
}

bool TemplateInterpreter::is_filling_frame(Address pc) const {
  constexpr std::uint64_t kLongestFilling = 128;
  const auto next = std::ranges::upper_bound(transits_, pc, {}, [](const Transit& one) { return one.code.end; });
  return next != transits_.begin() && std::prev(next)->is_entry && pc - std::prev(next)->code.end < kLongestFilling;
}

}  // namespace regprof::hotspot
