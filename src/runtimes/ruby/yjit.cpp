#include "runtimes/ruby/yjit.h"

// The VM enters YJIT's code by an indirect call. That code pushes r13, r12 and rbx, and then all its Ruby methods share
// the one native frame. Around a call it may push more, always an even number of words.

#include "elf/elf_file.h"
#include "runtimes/jit/prologue.h"
#include "runtimes/ruby/versions.h"
#include "unwind/code/landmarks.h"

namespace regprof::ruby {
namespace {

constexpr std::int32_t kSavedBytes = 24;
constexpr std::int32_t kMostPushedBytes = 160;

bool returns_to_vm(Address address, const unwind::WalkSoFar& walk) {
  const Mapping* mapping = walk.space.find(address);
  const ElfFile* elf = mapping != nullptr && is_named_as_ruby(mapping->module) ? mapping->module->elf() : nullptr;
  if (elf == nullptr) return false;
  const unwind::Code code{&walk.state.abi(), elf->bytes()};
  const std::uint64_t offset = mapping->offset_of(address).value;
  const bool is_direct = unwind::direct_call_target(code, offset).value_or(UINT64_MAX) < elf->bytes().size();
  const bool is_through_got = code.has(offset - 6, "ff 15");
  return unwind::follows_call(code, offset) && !is_direct && !is_through_got;
}

}  // namespace

std::optional<unwind::JitStep> step_out_of_yjit_code(const unwind::WalkSoFar& walk) {
  constexpr Register kRbx = 3, kR12 = 12, kR13 = 13;
  unwind::FrameState& state = walk.state;
  if (state.abi().abi != Abi::x86_64) return std::nullopt;
  const Register rbp = state.abi().frame_pointer;
  const std::uint64_t frame_pointer = state.get(rbp).value_or(0);
  // Only a pc can be in the prologue or the epilogue.
  const std::int32_t least = walk.frames.back().is_return_address ? kSavedBytes : 0;
  for (std::int32_t offset = least; offset <= kSavedBytes + kMostPushedBytes; offset += 8) {
    const std::uint64_t slot = state.sp() + static_cast<std::uint64_t>(offset);
    // ZJIT's frames have a frame pointer, as YJIT's do with --yjit-perf.
    if (frame_pointer == slot) return std::nullopt;
    if (slot % 16 != 8 || !returns_to_vm({state.read(slot).value_or(0)}, walk)) continue;
    unwind::Step step = jit::step_by_record_at(offset - 8);
    // Those that are not on the stack have their caller's values.
    std::int32_t saved = 0;
    for (const Register pushed : {kR13, kR12, kRbx}) {
      saved += 8;
      if (saved <= offset) step.add(pushed, unwind::Rule::saved(-8 - saved));
    }
    return unwind::JitStep{step, unwind::JitStep::Proof::rest_of_walk};
  }
  return std::nullopt;
}

bool is_filling_frame(Bytes code) {
  const unwind::Code instructions{nullptr, code};
  for (std::uint64_t offset = 0; offset < code.size(); ++offset) {
    // sub r13, 64 begins a push, and mov [r13 + 16], rax ends it with the iseq.
    if (instructions.has(offset, "49 83 ed 40")) return false;
    if (instructions.has(offset, "49 89 45 10")) return true;
  }
  return false;
}

}  // namespace regprof::ruby
