#include "attribute/attributor.h"

#include "attribute/branch_call_stack.h"
#include "attribute/classify.h"
#include "attribute/registers.h"
#include "base/bounds.h"
#include "base/byte_reader.h"

namespace regprof {
namespace {

/// i386 passes every argument on the stack. The other ABIs get there only after their argument registers.
constexpr std::size_t kArgumentsKept = 12;

void read_stack_arguments(const RawSample& sample, Attribution& result) {
  result.stack_arguments.clear();
  if (!result.user_regs || result.mode != Mode::user || result.notes.any_correction()) return;
  const AbiInfo& abi = result.user_regs->info();
  ByteReader stack(sample.user_stack, std::endian::little);
  stack.skip(abi.stack_arguments_offset);
  for (std::size_t index = abi.argument_registers.size(); index < kArgumentsKept; ++index) {
    const std::uint64_t word = abi.pointer_bytes == 8 ? stack.u64() : stack.u32();
    if (!stack.ok()) return;
    result.stack_arguments.push_back(word);
  }
}

void join_parts(const Callchain& chain, const Walk& user, Attribution& result) {
  result.frames.assign(chain.guest.begin(), chain.guest.end());
  result.frames.insert(result.frames.end(), chain.kernel.begin(), chain.kernel.end());
  result.frames.insert(result.frames.end(), user.frames.begin(), user.frames.end());
  result.stack_end = user.end;
  if (result.frames.size() > limits::kFramesPerStack) {
    result.frames.resize(limits::kFramesPerStack);
    result.stack_end = StackEnd::frame_limit;
  }
}

/// A chain can lack the sample's own IP: simpleperf's hold the callers only.
void start_with(Frame leaf, std::vector<Frame>& part) {
  const bool has_leaf = !part.empty() && part.front().address.value / 2 == leaf.address.value / 2;
  if (has_leaf) {
    leaf.sp = part.front().sp;
    part.front() = leaf;
  } else {
    part.insert(part.begin(), leaf);
  }
}

}  // namespace

void Attributor::attribute(const RawSample& sample, const SampleContext& context, CodeView& code, Attribution& result) {
  classify(sample, context, result);
  split_callchain(sample, context, chain_);
  if (context.attr.exclude_kernel != 0) chain_.kernel.clear();
  take_branch_call_stack(sample, context, result, code, chain_.user);
  Walk& user = user_stack_.find(sample, context, chain_.user, code, result);

  if (result.notes.has(Note::skid)) {
    if (user.frames.empty()) {
      user.frames.push_back({});  // It is shown as "[skid]".
    } else {
      result.ip = user.frames.front().address;
    }
  } else if (result.ip) {
    place_leaf(sample, context, code, user.frames, result);
  }
  join_parts(chain_, user, result);
  result.abi = result.user_regs ? std::optional(result.user_regs->abi()) : std::nullopt;
  read_stack_arguments(sample, result);
}

void Attributor::place_leaf(const RawSample& sample, const SampleContext& context, CodeView& code,
                            std::vector<Frame>& user, Attribution& result) {
  const Frame leaf = context.frame_at(*result.ip, result.mode, Via::sample);
  if (is_guest(result.mode)) return start_with(leaf, chain_.guest);

  std::vector<Frame>& own_part = result.mode == Mode::user ? user : chain_.kernel;
  if (!is_precise(sample, context.attr)) {
    start_with(leaf, own_part);
  } else if (put_leaf_on(leaf, own_part, code)) {
    result.notes.add(Note::mixed_state);
  }
  // The task entered the kernel after its precise IP, so those frames are not this sample's.
  if (result.mode == Mode::user) chain_.kernel.clear();
}

void Attributor::take_as_given(const RawSample& sample, const SampleContext& context, CodeView& code,
                               Attribution& result) {
  result = {.mode = sample.mode(),
            .user_regs = registers_as_dumped(sample.user_regs, context),
            .intr_regs = registers_as_dumped(sample.intr_regs, context)};
  if (sample.malformed) result.notes.add(Note::malformed);
  if (sample.has(PERF_SAMPLE_ADDR)) result.data_address = {sample.data_address};
  if (result.user_regs) result.abi = result.user_regs->abi();

  split_callchain(sample, context, chain_);
  Walk user{chain_.user, sample.has(PERF_SAMPLE_CALLCHAIN) ? StackEnd::unknown : StackEnd::not_sampled};
  if (result.user_regs && result.user_regs->sp() && !sample.user_stack.empty()) {
    user.frames.clear();
    user.end = code.unwind({*result.user_regs, memory_of(sample, *result.user_regs), context.user}, user.frames);
  }
  join_parts(chain_, user, result);
  if (sample.has(PERF_SAMPLE_IP)) {
    result.ip = {sample.ip};
    start_with(context.frame_at(*result.ip, result.mode, Via::sample), result.frames);
  }
  read_stack_arguments(sample, result);
}

void hide_host_registers(GuestPolicy policy, const SampleContext& context, Attribution& result) {
  const auto stand_in = [&](std::uint64_t field, std::uint64_t mask) {
    const bool is_wanted = policy == GuestPolicy::zero && (context.attr.sample_type & field) != 0;
    return is_wanted ? zeroed_registers(mask, context.kernel_abi) : std::nullopt;
  };
  result.user_regs = stand_in(PERF_SAMPLE_REGS_USER, context.attr.sample_regs_user);
  result.intr_regs = stand_in(PERF_SAMPLE_REGS_INTR, context.attr.sample_regs_intr);
}

}  // namespace regprof
