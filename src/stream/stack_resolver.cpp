#include "stream/stack_resolver.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "elf/elf_file.h"
#include "stream/recorded_abi.h"

namespace regprof {

SampleContext context_of(const Sample& sample) {
  return {sample.event->attr, sample.kernel_abi, *sample.user_space, *sample.kernel_space, sample.may_be_in_exec};
}

StackResolver::StackResolver(const StreamOptions& options, const RecordingInfo& info, Diagnostics& diagnostics)
    : policy_(options.policy),
      stored_format_(options.search.live ? 0 : info.regprof_format),
      unwinder_(unwind_rules(options.runtimes)),
      script_frames_(options.runtimes, script_places_),
      vm_frames_(script_places_, diagnostics) {}

StackOutcome StackResolver::resolve(Sample& sample, Symbolizer* symbolizer) {
  const SampleContext context = context_of(sample);
  owner_ = sample.owner();
  symbolizer_ = symbolizer;
  has_jitdump_ = sample.follows_jitdump;
  lacked_names_ = false;
  vm_ = vm_frames_.begin_sample(*sample.raw, context.user);
  const StackOutcome outcome = attribute(context, sample);
  if (is_guest(sample.raw->mode()) && !policy_.raw) hide_host_registers(policy_.guest, context, sample);
  if (!sample.abi && sample.kernel_abi) sample.abi = abi_by_mappings(context.user, *sample.kernel_abi);
  return lacked_names_ ? StackOutcome::unresolved : outcome;
}

void StackResolver::restore_verdict(Sample& sample) {
  std::ignore =
      restorer_.restore(*sample.raw, stored_format_, context_of(sample), sample, TailPart::verdict_and_labels);
}

StackOutcome StackResolver::attribute(const SampleContext& context, Sample& sample) {
  const RawSample& raw = *sample.raw;
  if (stored_format_ != 0 && restorer_.restore(raw, stored_format_, context, sample)) {
    if (sample.stack_end != StackEnd::root && !raw.user_stack.empty()) unwind_kept_stack(context, sample);
    return StackOutcome::restored;
  }
  sample.own_labels.clear();
  sample.probe_arguments.reset();
  sample.futex.reset();
  if (policy_.raw) {
    attributor_.take_as_given(raw, context, *this, sample);
  } else {
    attributor_.attribute(raw, context, *this, sample);
  }
  sample.wait_state = raw.wait;
  sample.call = raw.call;
  sample.goroutine = raw.goroutine;
  if (stored_format_ != 0) {
    sample.notes.add(Note::malformed);
    return StackOutcome::restored;
  }
  if (sample.user_regs && !is_guest(sample.mode)) {
    script_frames_.merge({*sample.user_regs, memory_of(raw, *sample.user_regs), context.user}, owner_, sample);
    if (vm_ != nullptr) vm_frames_.merge(sample.comm, sample);
  }
  return StackOutcome::attributed;
}

/// With `record --keep-stacks`, a stack that broke can be finished later by a debug file that was missing then.
void StackResolver::unwind_kept_stack(const SampleContext& context, Sample& sample) {
  if (!sample.user_regs || !sample.user_regs->sp() || sample.notes.any_correction()) return;
  // Script frames could not be read again.
  if (std::ranges::any_of(sample.frames, [](const Frame& frame) { return frame.script != nullptr; })) return;
  std::vector<Frame> user;
  const StackEnd end = unwind({*sample.user_regs, memory_of(*sample.raw, *sample.user_regs), context.user}, user);
  if (end != StackEnd::root) return;
  std::erase_if(sample.frames, [](const Frame& frame) { return frame.mode == Mode::user; });
  sample.frames.insert(sample.frames.end(), user.begin(), user.end());
  sample.stack_end = end;
}

StackEnd StackResolver::unwind(const UnwindContext& context, std::vector<Frame>& frames) {
  UnwindContext with_tables = context;
  if (has_jitdump_) with_tables.jit = this;
  with_tables.vm = vm_;
  return unwinder_.unwind(with_tables, frames);
}

Symbolizer* StackResolver::needed_symbolizer() {
  lacked_names_ = symbolizer_ == nullptr;
  return symbolizer_;
}

const unwind::Step* StackResolver::step_at(const Frame& frame, Abi abi) {
  Symbolizer* names = needed_symbolizer();
  const JitFunction* function = names != nullptr ? names->dumped_function_at(frame.lookup_address(), owner_) : nullptr;
  if (function == nullptr || !function->eh_frame) return nullptr;
  return jit_tables_.step_at(function->eh_frame, abi, frame.lookup_address() - function->range.start);
}

std::optional<FileOffset> StackResolver::function_start(const Frame& frame) {
  if (frame.mode == Mode::user && frame.module != nullptr) {
    if (const auto range = unwinder_.function_range(*frame.module, frame.lookup_offset())) return range->start;
  }
  Symbolizer* names = needed_symbolizer();
  return names != nullptr ? names->function_start(frame, owner_) : std::nullopt;
}

/// Only x86 has precise events that patch a register set, so only its `call rel32` is decoded.
std::optional<Address> StackResolver::direct_callee(const Frame& frame) {
  constexpr std::uint8_t kCallOpcode = 0xe8;
  constexpr std::uint64_t kCallSize = 5;
  const ElfFile* elf = frame.module != nullptr && frame.is_return_address ? frame.module->elf() : nullptr;
  if (elf == nullptr || (elf->abi() != Abi::x86_64 && elf->abi() != Abi::x86_32)) return std::nullopt;
  ByteReader code(elf->bytes(), std::endian::little);
  code.seek((frame.offset - kCallSize).value);
  if (code.u8() != kCallOpcode) return std::nullopt;
  const std::int64_t displacement = code.read<std::int32_t>();
  return code.ok() ? std::optional(frame.address + static_cast<std::uint64_t>(displacement)) : std::nullopt;
}

}  // namespace regprof
