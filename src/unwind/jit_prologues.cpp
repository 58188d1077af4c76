#include "unwind/jit_prologues.h"

#include "unwind/code/code.h"

namespace regprof::unwind {
namespace {

/// How far above sp the frame record is, or will be. The return address is its second word.
std::optional<std::int32_t> record_offset(const Code& code, FrameState& frame) {
  const auto is_move_from_sp = [&](std::uint64_t at) { return code.has(at, "48 8b ec") || code.has(at, "48 89 e5"); };
  const auto addend_at = [&](std::uint64_t at) -> std::optional<std::int32_t> {
    if (code.has(at, "48 83 c5 ??")) return code.u8(at + 3);
    if (code.has(at, "48 81 c5 ?? ?? 00 00")) return code.u16(at + 3);
    return std::nullopt;
  };
  // push rbp; mov rbp, rsp. Or a return.
  if ((code.u8(0) == 0x55 && is_move_from_sp(1)) || code.u8(0) == 0xc3 || code.u8(0) == 0xc2) return -8;

  // HotSpot lowers sp first, and goes on: mov [rsp + N], rbp; mov rbp, rsp; add rbp, N
  if (code.has(0, "48 89 2c 24") && is_move_from_sp(4)) return 0;
  if (code.has(0, "48 89 6c 24") && is_move_from_sp(5)) return code.u8(4);
  if (code.has(0, "48 89 ac 24 ?? ?? 00 00") && is_move_from_sp(8)) return code.u16(4);
  const std::optional<std::uint64_t> frame_pointer = frame.get(frame.abi().frame_pointer);
  if (!frame_pointer) return std::nullopt;
  if (!is_move_from_sp(0)) return frame_pointer == frame.sp() ? addend_at(0) : std::nullopt;
  const std::int32_t offset = addend_at(3).value_or(0);
  const bool is_saved = frame.read(frame.sp() + static_cast<std::uint64_t>(offset)) == frame_pointer;
  return is_saved ? std::optional(offset) : std::nullopt;
}

}  // namespace

std::optional<Step> jit_prologue_step(Bytes code, FrameState& frame) {
  const AbiInfo& abi = frame.abi();
  const std::optional<std::int32_t> offset = abi.abi == Abi::x86_64 ? record_offset({&abi, code}, frame) : std::nullopt;
  if (!offset) return std::nullopt;
  Step step;
  step.via = Via::prologue;
  step.cfa = Rule::register_plus(abi.sp, *offset + 16);
  step.return_address = Rule::saved(-8);
  // Only the last of HotSpot's instructions finds the frame pointer changed.
  if (*offset > 0 && frame.get(abi.frame_pointer) == frame.sp()) step.add(abi.frame_pointer, Rule::saved(-16));
  return step;
}

}  // namespace regprof::unwind
