#include "runtimes/hotspot/frame_shape.h"

#include <algorithm>

#include "unwind/arch/architecture.h"
#include "unwind/code/exit_search.h"
#include "unwind/code/landmarks.h"

namespace regprof::hotspot {
namespace {

using unwind::Code;
using unwind::Exit;
using unwind::Listing;
using unwind::Rule;
using unwind::Symbolic;

constexpr std::size_t kMostInstructions = 600;
/// Of an adapter, or of the code that restores registers.
constexpr std::uint64_t kLongestRun = 4096;
/// Stubs jump back to shared exits, and the unrolled ones for hashes and ciphers are long.
constexpr std::uint64_t kStubReach = 16 << 10;

Listing listing_of(const Code& code) {
  thread_local std::array<std::shared_ptr<unwind::InstructionDecoder>, kAbiNames.size()> decoders;
  const Abi abi = code.abi->abi;
  std::shared_ptr<unwind::InstructionDecoder>& decoder = decoders.at(static_cast<std::size_t>(abi));
  if (!decoder) decoder = unwind::architecture(abi).make_decoder(abi);
  return {code, decoder};
}

bool runs_on(const unwind::Instruction& instruction) {
  using unwind::Flow;
  return instruction.flow == Flow::next || instruction.flow == Flow::padding || instruction.flow == Flow::call;
}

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
  Listing listing = listing_of({&abi_, bytes});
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
  Listing listing = listing_of(code);
  const std::optional<Exit> exit = unwind::find_exit(listing, 0, false);
  return exit && exit->distance ? shape_of(abi_, exit) : std::nullopt;
}

std::optional<FrameShape> CodeReader::by_exit(Address pc, bool at_call) const {
  Range<Address> range{pc - std::min(pc.value, kStubReach), pc + kStubReach};
  const ByteBuffer bytes = copy(range);
  Listing listing = listing_of({&abi_, bytes});
  return shape_of(abi_, unwind::find_exit(listing, pc - range.start, at_call, kMostInstructions));
}

FrameShape CodeReader::with_pushes(std::uint32_t frame_bytes, Address pc) const {
  Range<Address> range{pc, pc + kLongestRun};
  const ByteBuffer bytes = copy(range);
  Listing listing = listing_of({&abi_, bytes});
  unwind::Machine machine(abi_);
  // What was pushed is popped before the next jump. An epilogue on the way pops the frame as well.
  unwind::Instruction instruction = listing.at(0);
  for (std::uint64_t position = 0; runs_on(instruction); instruction = listing.at(position += instruction.size)) {
    machine.execute(instruction);
  }
  const std::int64_t popped = machine.sp().is_sum_of(abi_.sp) ? machine.sp().offset : 0;
  const std::int64_t frame = std::int64_t{frame_bytes} - FrameShape::empty(abi_).size;
  const Symbolic top{Symbolic::Kind::loaded, abi_.sp, static_cast<std::int32_t>(popped + frame_bytes - frame - 16)};
  const bool has_epilogue = popped >= frame && machine.value(abi_.frame_pointer) == top;
  const std::int64_t pushed = std::max<std::int64_t>(popped - (has_epilogue ? frame : 0), 0);
  return FrameShape::complete(abi_, frame_bytes + static_cast<std::uint32_t>(pushed));
}

bool CodeReader::links_frame(Address pc) const {
  Range<Address> range{pc - std::min(pc.value, kStubReach), pc};
  const ByteBuffer bytes = copy(range);
  return std::ranges::any_of(unwind::architecture(abi_.abi).landmarks.frame_pointer_setups, [&](const auto& setup) {
    return setup.find_before(bytes, bytes.size(), kStubReach).has_value();
  });
}

std::optional<Handover> CodeReader::at_next_jump(Address pc, Register sender_sp) const {
  Range<Address> range{pc, pc + kLongestRun};
  const ByteBuffer bytes = copy(range);
  Listing listing = listing_of({&abi_, bytes});
  std::size_t budget = kMostInstructions;
  for (unwind::PathSearch search(listing, {0, unwind::Machine(abi_)}, budget); search.next();) {
    const unwind::Machine& machine = search.path().machine;
    if (search.instruction().flow != unwind::Flow::computed) continue;
    return Handover{abi_.link_register ? machine.value(*abi_.link_register) : machine.load(machine.sp()),
                    machine.value(sender_sp)};
  }
  return std::nullopt;
}

std::optional<Handover> CodeReader::at_end(Address pc, Register sender_sp) const {
  // A loop that clears the locals jumps back.
  Range<Address> range = code_;
  const ByteBuffer bytes = copy(range);
  Listing listing = listing_of({&abi_, bytes});
  std::size_t budget = kMostInstructions;
  for (unwind::PathSearch search(listing, {pc - range.start, unwind::Machine(abi_)}, budget); search.next();) {
    if (search.path().position + search.instruction().size != bytes.size()) continue;
    unwind::Machine machine = search.path().machine;
    machine.execute(search.instruction());
    return Handover{machine.load(machine.value(abi_.frame_pointer).plus(abi_.pointer_bytes)), machine.value(sender_sp)};
  }
  return std::nullopt;
}

bool CodeReader::follows_call(Address pc) const {
  constexpr std::uint64_t kLongestCall = 8;
  Range<Address> range{pc - kLongestCall, pc};
  const ByteBuffer bytes = copy(range);
  return unwind::follows_call({&abi_, bytes}, bytes.size());
}

}  // namespace regprof::hotspot
