#include "runtimes/hotspot/preserved_frame_pointers.h"

#include "runtimes/jit/prologue.h"

namespace regprof::hotspot {
namespace {

using unwind::Code;
using unwind::FrameState;
using unwind::JitStep;

/// The N of `add rbp, N` at `offset`.
std::optional<std::int32_t> frame_pointer_addend(const Code& code, std::uint64_t offset) {
  if (code.has(offset, "48 83 c5 ??")) return code.u8(offset + 3);
  if (code.has(offset, "48 81 c5 ?? ?? 00 00")) return code.u16(offset + 3);
  return std::nullopt;
}

/// A compiled method lowers sp first, and goes on with `mov [rsp + N], rbp; mov rbp, rsp; add rbp, N`. At each of
/// these three instructions, the frame record is N bytes above sp.
std::optional<JitStep> step_out_of_prologue(const Code& code, FrameState& state) {
  using jit::is_move_from_sp;
  using jit::step_by_record_at;
  if (code.has(0, "48 89 2c 24") && is_move_from_sp(code, 4)) return {{step_by_record_at(0)}};
  if (code.has(0, "48 89 6c 24") && is_move_from_sp(code, 5)) return {{step_by_record_at(code.u8(4))}};
  if (code.has(0, "48 89 ac 24 ?? ?? 00 00") && is_move_from_sp(code, 8)) return {{step_by_record_at(code.u16(4))}};

  if (is_move_from_sp(code, 0)) {
    const std::optional<std::int32_t> offset = frame_pointer_addend(code, 3);
    if (!offset || !jit::has_saved_frame_pointer(state, *offset)) return std::nullopt;
    return {{step_by_record_at(*offset)}};
  }

  const Register frame_pointer = state.abi().frame_pointer;
  const std::optional<std::int32_t> offset = frame_pointer_addend(code, 0);
  if (!offset || state.get(frame_pointer) != state.sp()) return std::nullopt;
  unwind::Step step = step_by_record_at(*offset);
  step.add(frame_pointer, unwind::Rule::saved(-16));
  return {{step}};
}

/// Code without a frame has its return address at sp. That word is stale in many a frame, but HotSpot keeps sp a
/// multiple of 16 in a compiled one, and its interpreter pushes all that it uses.
std::optional<JitStep> step_out_of_frameless_code(const Frame& frame, FrameState& state, const AddressSpace& space) {
  if (frame.is_return_address || state.abi().abi != Abi::x86_64 || !state.is_aligned_as_at_entry()) return std::nullopt;
  const Mapping* caller = space.find({state.read(state.sp()).value_or(0)});
  if (caller == nullptr || !unwind::is_jit_code(caller->module)) return std::nullopt;
  return JitStep{unwind::entry_step(state.abi()), JitStep::Proof::next_frame_pointer};
}

}  // namespace

std::optional<JitStep> step_without_tables(const unwind::WalkSoFar& walk) {
  const std::optional<Code> code = jit::code_at_leaf(walk);
  const std::optional<JitStep> step = code ? step_out_of_prologue(*code, walk.state) : std::nullopt;
  return step ? step : step_out_of_frameless_code(walk.frames.back(), walk.state, walk.space);
}

}  // namespace regprof::hotspot
