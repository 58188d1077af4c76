#include "attribute/user_stack.h"

#include "attribute/classify.h"
#include "attribute/segments.h"

namespace regprof {

struct UserStackFinder::Evidence {
  const RawSample& sample;
  const SampleContext& context;
  std::span<const Frame> recorded;
  CodeView& code;
  Segments segments;

  void walk_from(const RegisterSet& registers, Walk& walk) const {
    walk.frames.clear();
    const SampleMemory memory = segments.is_stack_flat ? memory_of(sample, registers) : SampleMemory{};
    walk.end =
        code.unwind({registers, memory, context.user, *segments.code_base, sample.frame_pointer_chain}, walk.frames);
  }
};

namespace {

bool is_x86(std::optional<Abi> abi) { return abi == Abi::x86_64 || abi == Abi::x86_32; }

Segments segments_of(const RawSample& sample, const SampleContext& context, std::span<const Frame> recorded,
                     const Attribution& result) {
  if (!is_x86(context.kernel_abi)) return {};
  const bool is_user_ip = result.mode == Mode::user && result.ip;
  const std::optional<RegisterSet>& registers = result.user_regs || !is_user_ip ? result.user_regs : result.intr_regs;
  // IBS gives a linear address, and the kernel takes PEBS's and BTS's as linear too.
  if (is_user_ip && is_precise(sample, context.attr)) {
    return {.is_stack_flat = find_segments(registers, std::nullopt, std::nullopt).is_stack_flat};
  }
  std::optional<Address> relative_ip;
  if (registers && registers->pc()) {
    relative_ip = {*registers->pc()};
  } else if (!recorded.empty() && recorded.front().module == nullptr) {
    relative_ip = recorded.front().address;
  }
  // A tracepoint or a probe can report an IP of its own choosing, which is no sign of a segment.
  const bool is_interrupted_ip = is_user_ip && context.attr.type != PERF_TYPE_TRACEPOINT;
  return find_segments(registers, relative_ip, is_interrupted_ip ? result.ip : std::nullopt);
}

/// Inside exec the old program's stack is gone, so the kernel can dump nothing from its sp.
bool has_stale_state(const RawSample& sample, const SampleContext& context) {
  return context.may_be_in_exec && sample.mode() == Mode::kernel && sample.has(PERF_SAMPLE_STACK_USER) &&
         sample.user_stack.empty();
}

StackEnd end_without_frames(const RawSample& sample, const perf_event_attr& attr) {
  if ((attr.sample_type & PERF_SAMPLE_STACK_USER) != 0) return StackEnd::no_user_state;
  return sample.has(PERF_SAMPLE_CALLCHAIN) ? StackEnd::unknown : StackEnd::not_sampled;
}

}  // namespace

Walk& UserStackFinder::find(const RawSample& sample, const SampleContext& context, std::span<const Frame> recorded,
                            CodeView& code, Attribution& result) {
  const Evidence evidence{sample, context, recorded, code, segments_of(sample, context, recorded, result)};
  if (!evidence.segments.is_flat()) result.notes.add(Note::segmented);
  walk_.frames.clear();
  walk_.end = end_without_frames(sample, context.attr);
  // Without its segment's base, the ip is an offset that would be given some other code's name.
  if (!evidence.segments.code_base || has_stale_state(sample, context)) return walk_;

  const bool has_pc = result.user_regs && (result.user_regs->pc() || !recorded.empty());
  const bool has_dump = sample.has(PERF_SAMPLE_STACK_USER) && (!sample.user_stack.empty() || recorded.size() <= 1);
  if (has_pc && has_dump) walk_dump(evidence, result);
  // Where there is no binary to unwind with, frame pointers may have taken the kernel further.
  const bool is_stuck = walk_.end == StackEnd::missing_binary && recorded.size() > walk_.frames.size();
  if (!recorded.empty() && (walk_.frames.empty() || is_stuck)) take_recorded(evidence, result);

  if (walk_.frames.empty() && has_pc && result.notes.has(Note::skid)) {
    walk_.frames.push_back(
        context.frame_at({*result.user_regs->pc() + *evidence.segments.code_base}, Mode::user, Via::sample));
  }
  return walk_;
}

void UserStackFinder::take_recorded(const Evidence& evidence, Attribution& result) {
  walk_.frames.assign(evidence.recorded.begin(), evidence.recorded.end());
  walk_.end = StackEnd::unknown;
  // The kernel makes every entry linear but the first.
  Address leaf = walk_.frames.front().address + *evidence.segments.code_base;
  if (result.notes.has(Note::skid) && result.user_regs && result.user_regs->pc()) {
    leaf = Address{*result.user_regs->pc()} + *evidence.segments.code_base;
  }
  if (leaf != walk_.frames.front().address)
    walk_.frames.front() = evidence.context.frame_at(leaf, Mode::user, Via::recorded);
}

void UserStackFinder::walk_dump(const Evidence& evidence, Attribution& result) {
  RegisterSet& registers = *result.user_regs;
  if (!registers.pc()) registers.set(registers.info().pc, evidence.recorded.front().address.value);
  evidence.walk_from(registers, walk_);
  const bool has_second_ip = !evidence.recorded.empty() && evidence.recorded.front().address.value != registers.pc();
  if (has_second_ip && is_precise(evidence.sample, evidence.context.attr) && !walk_.frames.empty()) {
    try_interrupt_ip(evidence, result);
  }
}

void UserStackFinder::try_interrupt_ip(const Evidence& evidence, Attribution& result) {
  const Frame& interrupted = evidence.recorded.front();
  if (in_different_functions(walk_.frames.front(), interrupted, evidence.code)) result.notes.add(Note::mixed_state);

  RegisterSet registers = *result.user_regs;
  registers.set(registers.info().pc, interrupted.address.value);
  evidence.walk_from(registers, rival_);
  if (!sp_belongs_to_interrupt(walk_, rival_, evidence.recorded, evidence.code)) return;

  std::swap(walk_, rival_);
  // Both sets were copied from one patched set.
  std::optional<RegisterSet>& twin = result.intr_regs;
  if (twin && twin->pc() == result.user_regs->pc()) twin->set(twin->info().pc, interrupted.address.value);
  result.user_regs = registers;
}

}  // namespace regprof
