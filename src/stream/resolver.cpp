#include "stream/resolver.h"

#include <algorithm>

#include "attribute/classify.h"
#include "base/byte_reader.h"
#include "elf/elf_file.h"
#include "model/core_event.h"
#include "stream/heap/allocator_frames.h"
#include "stream/label_set.h"
#include "stream/recorded_abi.h"
#include "symbols/jit/jit_names.h"

namespace regprof {

Resolver::Resolver(const StreamOptions& options, const RecordingInfo& info, Diagnostics& diagnostics)
    : options_(options),
      info_(info),
      unwinder_(unwind_rules(options.runtimes)),
      script_frames_(options.runtimes, script_places_),
      vm_frames_(script_places_, diagnostics),
      variables_(options.search.live ? std::span(info.variables) : std::span<const RecordedVariable>(), unwinder_,
                 diagnostics),
      symbolizer_(options.symbols, info, diagnostics) {}

void Resolver::observe(const Record& record) {
  if (const auto* mapping = std::get_if<MmapRecord>(&record.body)) {
    has_jitdump_ |= is_jitdump(mapping->path);
    futexes_.forget_addresses();
  }
  // Following a running JIT's files has a cost. Without names, they serve only for a jitdump's unwind tables and for
  // the rules for precise events.
  const auto is_precise = [](const Event& event) { return event.attr.precise_ip != 0; };
  const bool asks_for_names =
      options_.symbolize || !options_.symbols.live || std::ranges::any_of(info_.events, is_precise);
  if (asks_for_names || has_jitdump_) symbolizer_.observe(record);
}

void Resolver::forget(const std::shared_ptr<const Module>& module) {
  unwinder_.forget(*module);
  variables_.forget(*module);
  symbolizer_.forget(module);
  probe_arguments_.forget(*module);
  futexes_.forget(*module);
}

void Resolver::resolve(Sample& sample) {
  const SampleContext context{sample.event->attr, sample.kernel_abi, *sample.user_space, *sample.kernel_space,
                              sample.may_be_in_exec};
  owner_ = sample.owner();
  attribute(context, sample);
  if (is_guest(sample.raw->mode()) && !options_.policy.raw) hide_host_registers(options_.policy.guest, context, sample);
  if (!sample.abi && sample.kernel_abi) sample.abi = abi_by_mappings(context.user, *sample.kernel_abi);
  name_frames(context, sample);
  if (variables_.has_work_for(sample)) variables_.label(sample);
  gather_labels(sample);
}

void Resolver::attribute(const SampleContext& context, Sample& sample) {
  const RawSample& raw = *sample.raw;
  vm_ = vm_frames_.begin_sample(raw, context.user);
  const bool is_stored = info_.regprof_format != 0 && !options_.search.live;
  if (is_stored && restorer_.restore(raw, info_.regprof_format, context, sample)) {
    if (sample.stack_end != StackEnd::root && !raw.user_stack.empty()) unwind_kept_stack(context, sample);
    return;
  }
  sample.own_labels.clear();
  sample.probe_arguments.reset();
  if (options_.policy.raw) {
    attributor_.take_as_given(raw, context, *this, sample);
  } else {
    attributor_.attribute(raw, context, *this, sample);
  }
  sample.wait_state = raw.wait;
  sample.futex = futexes_.read(sample);
  sample.call = raw.call;
  sample.goroutine = raw.goroutine;
  if (is_stored) {
    sample.notes.add(Note::malformed);
  } else if (sample.user_regs && !is_guest(sample.mode)) {
    script_frames_.merge({*sample.user_regs, memory_of(raw, *sample.user_regs), context.user}, owner_, sample);
    if (vm_ != nullptr) vm_frames_.merge(sample.comm, sample);
    if (is_usdt_event(*sample.event)) probe_arguments_.read(sample);
  }
}

/// With `record --keep-stacks`, a stack that broke can be finished later by a debug file that was missing then.
void Resolver::unwind_kept_stack(const SampleContext& context, Sample& sample) {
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

void Resolver::name_frames(const SampleContext& context, Sample& sample) {
  const auto branch_end = [&](std::uint64_t address) {
    const Frame frame = options_.policy.raw ? context.frame_at({address}, sample.mode, Via::recorded)
                                            : classify_branch_end({address}, sample.mode, context);
    return BranchEnd{frame, options_.symbolize ? &symbolizer_.locate(frame, owner_) : nullptr};
  };
  const RawBranchStack& branches = sample.raw->branches;
  sample.branches.clear();
  for (std::size_t index = 0; index < branches.size(); ++index) {
    sample.branches.push_back({branch_end(branches.from(index)), branch_end(branches.to(index))});
  }
  if (!options_.symbolize) return;
  sample.names = &symbolizer_;
  symbolizer_.locate(sample.frames, owner_, sample.locations);
  if (role_info(sample.event->role).unit == Unit::bytes) drop_allocator_frames(sample);
  if (sample.notes.has(Note::skid) && !sample.ip && !sample.frames.empty())
    sample.locations[0] = &symbolizer_.skid_stand_in();
}

/// A sample's own label prevails over its recording's, and both over its process's and the kind of core.
void Resolver::gather_labels(Sample& sample) {
  labels_.assign(sample.labels.begin(), sample.labels.end());
  for (const auto& [key, value] : info_.labels) set_label(labels_, {key, value});
  const std::string_view core = core_pmu_of(sample.event->name);
  if (!core.empty() && !find_label(labels_, kCoreLabel)) set_label(labels_, {kCoreLabel, core});
  for (const Label& own : sample.own_labels) set_label(labels_, own);
  sample.labels = labels_;
  sample.variables = info_.variables;
  sample.recording_times_calls = info_.capture.times_calls;
}

StackEnd Resolver::unwind(const UnwindContext& context, std::vector<Frame>& frames) {
  UnwindContext with_tables = context;
  if (has_jitdump_) with_tables.jit = this;
  with_tables.vm = vm_;
  return unwinder_.unwind(with_tables, frames);
}

const unwind::Step* Resolver::step_at(const Frame& frame, Abi abi) {
  const JitFunction* function = symbolizer_.dumped_function_at(frame.lookup_address(), owner_);
  if (function == nullptr || !function->eh_frame) return nullptr;
  return jit_tables_.step_at(function->eh_frame, abi, frame.lookup_address() - function->range.start);
}

std::optional<FileOffset> Resolver::function_start(const Frame& frame) {
  if (frame.mode == Mode::user && frame.module != nullptr) {
    if (const auto range = unwinder_.function_range(*frame.module, frame.lookup_offset())) return range->start;
  }
  return symbolizer_.function_start(frame, owner_);
}

/// Only x86 has precise events that patch a register set, so only its `call rel32` is decoded.
std::optional<Address> Resolver::direct_callee(const Frame& frame) {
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
