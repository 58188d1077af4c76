#include "runtimes/jit/prologue.h"

namespace regprof::jit {

std::optional<unwind::Code> code_at_leaf(const unwind::WalkSoFar& walk) {
  const Frame& frame = walk.frames.back();
  const unwind::FrameState& state = walk.state;
  if (frame.via != Via::sample || state.abi().abi != Abi::x86_64) return std::nullopt;
  const Bytes bytes = state.memory().at(frame.address);
  return bytes.empty() ? std::nullopt : std::optional(unwind::Code{&state.abi(), bytes});
}

bool is_move_from_sp(const unwind::Code& code, std::uint64_t offset) {
  return code.has(offset, "48 8b ec") || code.has(offset, "48 89 e5");
}

bool has_saved_frame_pointer(unwind::FrameState& state, std::int32_t offset) {
  const std::optional<std::uint64_t> frame_pointer = state.get(state.abi().frame_pointer);
  return frame_pointer && state.read(state.sp() + static_cast<std::uint64_t>(offset)) == frame_pointer;
}

unwind::Step step_by_record_at(std::int32_t offset) {
  unwind::Step step;
  step.via = Via::prologue;
  step.cfa = unwind::Rule::register_plus(abi_info(Abi::x86_64).sp, offset + 16);
  step.return_address = unwind::Rule::saved(-8);
  return step;
}

}  // namespace regprof::jit
