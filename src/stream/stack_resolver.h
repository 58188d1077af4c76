#pragma once

#include "attribute/attributor.h"
#include "attribute/stored/stored_sample.h"
#include "model/sample.h"
#include "runtimes/jit/announced_tables.h"
#include "runtimes/script_frames.h"
#include "runtimes/vm/vm_frames.h"
#include "stream/stream_options.h"
#include "symbols/symbolizer.h"

namespace regprof {

enum class StackOutcome : std::uint8_t {
  unresolved,
  /// The sample rules and the unwinder have been applied.
  attributed,
  /// The recording had their findings.
  restored,
};

[[nodiscard]] SampleContext context_of(const Sample& sample);

/// Classifies a tracked sample, unwinds it, and merges in the runtimes' frames. It needs no records but the sample, and
/// writes only to its own caches, so each thread can have one.
class StackResolver final : CodeView, JitUnwindInfo {
 public:
  StackResolver(const StreamOptions& options, const RecordingInfo& info, Diagnostics& diagnostics);

  /// Sets the sample's Attribution, whose script frames last as long as this object. `symbolizer` has seen all records
  /// before the sample, or is null. Then the few samples whose stacks depend on names stay unresolved: those in code
  /// that a jitdump describes, and precise ones in code without an unwind table.
  [[nodiscard]] StackOutcome resolve(Sample& sample, Symbolizer* symbolizer);
  /// For a sample whose tail is that of one which was restored: sets all but its frames and registers.
  void restore_verdict(Sample& sample);
  /// For a module that is about to be evicted.
  void forget(const Module& module) { unwinder_.forget(module); }
  [[nodiscard]] Unwinder& unwinder() { return unwinder_; }
  /// Zero unless the samples come from a file of regprof's, whose recorder has unwound them.
  [[nodiscard]] std::uint32_t stored_format() const { return stored_format_; }

 private:
  StackOutcome attribute(const SampleContext& context, Sample& sample);
  void unwind_kept_stack(const SampleContext& context, Sample& sample);
  Symbolizer* needed_symbolizer();

  StackEnd unwind(const UnwindContext& context, std::vector<Frame>& frames) override;
  std::optional<FileOffset> function_start(const Frame& frame) override;
  std::optional<Address> direct_callee(const Frame& frame) override;
  const unwind::Step* step_at(const Frame& frame, Abi abi) override;

  AttributionPolicy policy_;
  std::uint32_t stored_format_;
  ScriptPlaces script_places_;
  Attributor attributor_;
  SampleRestorer restorer_{script_places_};
  Unwinder unwinder_;
  ScriptFrameMerger script_frames_;
  VmFrames vm_frames_;
  jit::AnnouncedTables jit_tables_;

  /// Of the sample that is being resolved.
  FrameOwner owner_;
  Symbolizer* symbolizer_ = nullptr;
  unwind::VmRules* vm_ = nullptr;
  bool has_jitdump_ = false;
  bool lacked_names_ = false;
};

}  // namespace regprof
