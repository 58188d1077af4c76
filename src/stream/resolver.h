#pragma once

#include <memory>

#include "attribute/attributor.h"
#include "attribute/stored/stored_sample.h"
#include "model/sample.h"
#include "runtimes/jit/announced_tables.h"
#include "runtimes/script_frames.h"
#include "runtimes/vm/vm_frames.h"
#include "stream/probe_arguments.h"
#include "stream/stream_options.h"
#include "stream/waits/futex_reader.h"
#include "symbols/symbolizer.h"
#include "variables/variable_labeller.h"

namespace regprof {

/// The second stage: it classifies a tracked sample, unwinds it, merges in the runtimes' frames, and names them all.
///
/// It writes only to its own caches, so each thread can have one. Each must then see every record that is no sample,
/// in order with the samples that it resolves.
class Resolver final : CodeView, JitUnwindInfo {
 public:
  /// `info` outlives the resolver.
  Resolver(const StreamOptions& options, const RecordingInfo& info, Diagnostics& diagnostics);

  void observe(const Record& record);
  /// Completes a sample from a Tracker. Its labels are valid until the next call.
  void resolve(Sample& sample);
  /// For a module that is about to be evicted.
  void forget(const std::shared_ptr<const Module>& module);

 private:
  void attribute(const SampleContext& context, Sample& sample);
  void unwind_kept_stack(const SampleContext& context, Sample& sample);
  void name_frames(const SampleContext& context, Sample& sample);
  void gather_labels(Sample& sample);

  StackEnd unwind(const UnwindContext& context, std::vector<Frame>& frames) override;
  std::optional<FileOffset> function_start(const Frame& frame) override;
  std::optional<Address> direct_callee(const Frame& frame) override;
  const unwind::Step* step_at(const Frame& frame, Abi abi) override;

  StreamOptions options_;
  const RecordingInfo& info_;
  ScriptPlaces script_places_;
  Attributor attributor_;
  SampleRestorer restorer_{script_places_};
  Unwinder unwinder_;
  ScriptFrameMerger script_frames_;
  VmFrames vm_frames_;
  VariableLabeller variables_;
  Symbolizer symbolizer_;
  jit::AnnouncedTables jit_tables_;
  ProbeArgumentReader probe_arguments_;
  FutexReader futexes_;
  bool has_jitdump_ = false;
  /// Of the sample that is being resolved.
  FrameOwner owner_;
  unwind::VmRules* vm_ = nullptr;
  std::vector<Label> labels_;
};

}  // namespace regprof
