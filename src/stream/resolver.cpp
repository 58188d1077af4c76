#include "stream/resolver.h"

#include <algorithm>

#include "attribute/classify.h"
#include "model/core_event.h"
#include "stream/heap/allocator_frames.h"
#include "stream/label_set.h"
#include "symbols/jit/jit_names.h"

namespace regprof {

Resolver::Resolver(const StreamOptions& options, const RecordingInfo& info, Diagnostics& diagnostics)
    : options_(options),
      info_(info),
      symbolizer_(options.symbols, info, diagnostics),
      stacks_(options, info, diagnostics),
      variables_(options.search.live ? std::span(info.variables) : std::span<const RecordedVariable>(),
                 stacks_.unwinder(), diagnostics) {}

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
  stacks_.forget(*module);
  variables_.forget(*module);
  symbolizer_.forget(module);
  probe_arguments_.forget(*module);
  futexes_.forget(*module);
}

void Resolver::resolve(Sample& sample, StackOutcome stack) {
  if (stack == StackOutcome::unresolved) stack = stacks_.resolve(sample, &symbolizer_);
  if (stack == StackOutcome::attributed) read_arguments(sample);
  name_frames(sample);
  if (variables_.has_work_for(sample)) variables_.label(sample);
  gather_labels(sample);
}

void Resolver::resolve_without_stack(Sample& sample) {
  stacks_.restore_verdict(sample);
  sample.locations.clear();
  sample.branches.clear();
  gather_labels(sample);
}

void Resolver::read_arguments(Sample& sample) {
  sample.futex = futexes_.read(sample);
  if (sample.user_regs && !is_guest(sample.mode) && is_usdt_event(*sample.event)) probe_arguments_.read(sample);
}

void Resolver::name_frames(Sample& sample) {
  const SampleContext context = context_of(sample);
  const FrameOwner owner = sample.owner();
  const auto branch_end = [&](std::uint64_t address) {
    const Frame frame = options_.policy.raw ? context.frame_at({address}, sample.mode, Via::recorded)
                                            : classify_branch_end({address}, sample.mode, context);
    return BranchEnd{frame, options_.symbolize ? &symbolizer_.locate(frame, owner) : nullptr};
  };
  const RawBranchStack& branches = sample.raw->branches;
  sample.branches.clear();
  for (std::size_t index = 0; index < branches.size(); ++index) {
    sample.branches.push_back({branch_end(branches.from(index)), branch_end(branches.to(index))});
  }
  if (!options_.symbolize) return;
  sample.names = &symbolizer_;
  symbolizer_.locate(sample.frames, owner, sample.locations);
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

}  // namespace regprof
