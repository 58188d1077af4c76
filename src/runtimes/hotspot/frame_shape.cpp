#include "runtimes/hotspot/frame_shape.h"

#include <algorithm>

#include "unwind/code/exit_search.h"
#include "unwind/code/landmarks.h"

namespace regprof::hotspot {
namespace {

using unwind::Code;
using unwind::Exit;
using unwind::Listing;
using unwind::Rule;
using unwind::Symbolic;

std::optional<FrameShape> shape_of(const AbiInfo& abi, const std::optional<Exit>& exit) {
  if (!exit || exit->evidence != Exit::Evidence::returns) return std::nullopt;
  const unwind::Step& step = exit->step;
  FrameShape shape{step.cfa.source, step.cfa.operand};
  if (step.return_address.kind == Rule::Kind::saved) shape.return_slot = step.return_address.operand;
  if (!shape.return_slot && step.return_address.source != abi.link_register) return std::nullopt;
  const Rule* frame_pointer = step.rule_for(abi.frame_pointer);
  if (frame_pointer == nullptr) return shape;
  shape.frame_pointer_slot = frame_pointer->operand;
  return frame_pointer->kind == Rule::Kind::saved ? std::optional(shape) : std::nullopt;
}

/// Decoding is slow, and this rules out most of a method.
bool may_hold_return(const Code& code) {
  for (std::size_t at = 0; at < code.image.size(); at += code.is_x86() ? 1U : 4U) {
    if (code.is_x86() ? code.has(at, "c3") : code.has(at, "c0 03 5f d6")) return true;
  }
  return false;
}

}  // namespace

FrameShape FrameShape::empty(const AbiInfo& abi) {
  return abi.link_register ? FrameShape{abi.sp, 0} : FrameShape{abi.sp, 8, -8};
}

FrameShape FrameShape::complete(const AbiInfo& abi, std::uint32_t bytes) {
  return {abi.sp, static_cast<std::int32_t>(bytes), -8, -16};
}

ByteBuffer CodeReader::copy(Range<Address>& wanted) const {
  wanted = {std::max(wanted.start, code_.start), std::min(wanted.end, code_.end)};
  return wanted.start < wanted.end ? memory_.copy(wanted.start, wanted.size()) : ByteBuffer{};
}

std::optional<FrameShape> CodeReader::in_prologue(Address entry, std::uint32_t frame_bytes, Address pc) const {
  constexpr std::uint64_t kLongestPrologue = 96;
  if (pc - entry > kLongestPrologue || !code_.contains(entry)) return std::nullopt;
  Range<Address> range{entry, pc};
  const ByteBuffer bytes = copy(range);
  Listing listing({&abi_, bytes});
  unwind::Machine machine(abi_);
  FrameShape shape = FrameShape::empty(abi_);
  const std::int32_t pushed_by_call = shape.size;
  const auto slot_of = [&](Register reg) {
    const std::optional<Symbolic> slot = machine.slot_of(reg);
    return slot && slot->is_sum_of(abi_.sp) ? std::optional(slot->offset - pushed_by_call) : std::nullopt;
  };

  // No branch in a prologue leads to other code that builds the frame, so each is passed over.
  for (std::uint64_t position = 0; position != pc - entry;) {
    const unwind::Instruction instruction = listing.at(position);
    machine.execute(instruction);
    if (instruction.size == 0 || !machine.sp().is_sum_of(abi_.sp)) return std::nullopt;
    position += instruction.size;
    shape.size = pushed_by_call - machine.sp().offset;
    shape.frame_pointer_slot = slot_of(abi_.frame_pointer);
    if (abi_.link_register) shape.return_slot = slot_of(*abi_.link_register);
    if (std::cmp_greater_equal(shape.size, frame_bytes) && shape.frame_pointer_slot) return std::nullopt;
  }
  return shape;
}

std::optional<FrameShape> CodeReader::in_epilogue(Address pc) const {
  constexpr std::uint64_t kLongestEpilogue = 28;
  Range<Address> range{pc, pc + kLongestEpilogue};
  const ByteBuffer bytes = copy(range);
  const Code code{&abi_, bytes};
  if (!may_hold_return(code)) return std::nullopt;
  Listing listing(code);
  const std::optional<Exit> exit = unwind::find_exit(listing, 0, false);
  return exit && exit->distance ? shape_of(abi_, exit) : std::nullopt;
}

std::optional<FrameShape> CodeReader::by_exit(Address pc, bool at_call) const {
  // Stubs jump back to shared exits, and the unrolled ones for hashes and ciphers are long.
  constexpr std::uint64_t kReach = 16 << 10;
  constexpr std::size_t kMostInstructions = 600;
  Range<Address> range{pc - std::min(pc.value, kReach), pc + kReach};
  const ByteBuffer bytes = copy(range);
  Listing listing({&abi_, bytes});
  return shape_of(abi_, unwind::find_exit(listing, pc - range.start, at_call, kMostInstructions));
}

bool CodeReader::follows_call(Address pc) const {
  constexpr std::uint64_t kLongestCall = 8;
  Range<Address> range{pc - kLongestCall, pc};
  const ByteBuffer bytes = copy(range);
  return unwind::follows_call({&abi_, bytes}, bytes.size());
}

}  // namespace regprof::hotspot
