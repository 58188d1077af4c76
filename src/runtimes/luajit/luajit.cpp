#include "runtimes/luajit/luajit.h"

#include "base/text/text.h"
#include "elf/elf_file.h"
#include "unwind/code/landmarks.h"
#include "unwind/code/symbol_at.h"

namespace regprof::luajit {
namespace {

using unwind::FrameState;
using unwind::Rule;

// The interpreter's C frame on x86-64, in bytes from its lowest address. Entering a trace lowers sp by 16 more.
constexpr std::int32_t kSavedR13 = -8;
constexpr std::int32_t kSavedR12 = 0;
constexpr std::int32_t kResultCount = 8;
constexpr std::int32_t kLuaState = 16;
constexpr std::int32_t kPreviousFrame = 32;
constexpr std::int32_t kReturnAddress = 72;
constexpr std::int32_t kFrameBytes = 80;
constexpr std::int32_t kTraceEntryBytes = 16;
/// A trace has at most 256 spill slots of four bytes.
constexpr std::int32_t kMostSpillBytes = 1024;

/// LuaJIT's own functions enter the interpreter. Some jump there, which leaves the return address of their caller.
bool returns_from_interpreter(Address address, const unwind::WalkSoFar& walk) {
  const Mapping* mapping = walk.space.find(address);
  const ElfFile* elf = mapping != nullptr && mapping->module != nullptr ? mapping->module->elf() : nullptr;
  if (elf == nullptr) return false;
  const unwind::Code code{&walk.state.abi(), elf->bytes()};
  const std::uint64_t offset = mapping->offset_of(address).value;
  if (base_name(mapping->module->path()).find("luajit") != std::string_view::npos) {
    return unwind::follows_call(code, offset);
  }
  const std::optional<std::uint64_t> target = unwind::direct_call_target(code, offset);
  const Symbol* callee = target ? unwind::symbol_at(mapping->module, {*target}) : nullptr;
  return callee != nullptr && (callee->name.starts_with("lua_") || callee->name.starts_with("lj_vm_"));
}

bool looks_like_interpreter_frame(std::uint64_t frame, const unwind::WalkSoFar& walk) {
  FrameState& state = walk.state;
  const auto at = [&](std::int32_t offset) { return frame + static_cast<std::uint64_t>(offset); };
  if (!returns_from_interpreter({state.read(at(kReturnAddress)).value_or(0)}, walk)) return false;
  const std::uint64_t lua_state = state.read(at(kLuaState)).value_or(0);
  const std::uint64_t previous = state.read(at(kPreviousFrame)).value_or(0);
  const auto results = static_cast<std::int32_t>(state.read(at(kResultCount), 4).value_or(0));
  constexpr std::uint64_t kLargestStack = 8 << 20;
  constexpr std::int32_t kLargestLuaStack = 1 << 20;
  return lua_state != 0 && lua_state % 8 == 0 && lua_state >> 47 == 0 &&
         (previous == 0 || previous - frame < kLargestStack) && results > -kLargestLuaStack &&
         results < kLargestLuaStack;
}

unwind::Step step_by_frame_at(std::int32_t offset) {
  constexpr Register kRbx = 3, kRbp = 6, kR12 = 12, kR13 = 13, kR14 = 14, kR15 = 15;
  unwind::Step step;
  step.via = Via::prologue;
  step.cfa = Rule::register_plus(abi_info(Abi::x86_64).sp, offset + kFrameBytes);
  step.return_address = Rule::saved(kReturnAddress - kFrameBytes);
  std::int32_t slot = kReturnAddress - kFrameBytes;
  for (const Register pushed : {kRbp, kRbx, kR15, kR14}) step.add(pushed, Rule::saved(slot -= 8));
  step.add(kR12, Rule::saved(kSavedR12 - kFrameBytes));
  step.add(kR13, Rule::saved(kSavedR13 - kFrameBytes));
  return step;
}

class LuaJitRuntime final : public Runtime {
 public:
  [[nodiscard]] bool runs_in(const AddressSpace& space) const override { return maps_path_with(space, "luajit"); }

  /// Searches upwards for the interpreter's frame. The spill slots can hold a stale one from an earlier, nested call
  /// into Lua. A walk from that would have to return into the true frame through the slot where r13 is now saved, so
  /// it fails, and the guess is taken back.
  [[nodiscard]] std::optional<unwind::JitStep> step_out_of_jit_code(const unwind::WalkSoFar& walk) const override {
    if (walk.state.abi().abi != Abi::x86_64 || walk.state.sp() % 16 != 0) return std::nullopt;
    for (std::int32_t offset = kTraceEntryBytes; offset <= kTraceEntryBytes + kMostSpillBytes; offset += 16) {
      if (looks_like_interpreter_frame(walk.state.sp() + static_cast<std::uint64_t>(offset), walk)) {
        return unwind::JitStep{step_by_frame_at(offset), unwind::JitStep::Proof::rest_of_walk};
      }
    }
    return std::nullopt;
  }
};

}  // namespace

const Runtime& runtime() {
  static const LuaJitRuntime luajit;
  return luajit;
}

}  // namespace regprof::luajit
