#pragma once

#include <memory>

#include "stream/probe_arguments.h"
#include "stream/stack_resolver.h"
#include "stream/waits/futex_reader.h"
#include "variables/variable_labeller.h"

namespace regprof {

/// The second stage: it gives a tracked sample its stack, its names and its labels. It must see every record that is no
/// sample, in order with the samples that it resolves.
class Resolver {
 public:
  /// `info` outlives the resolver.
  Resolver(const StreamOptions& options, const RecordingInfo& info, Diagnostics& diagnostics);

  void observe(const Record& record);
  /// Completes a sample from a Tracker. Its labels are valid until the next call. `stack` says what another thread's
  /// StackResolver has made of it.
  void resolve(Sample& sample, StackOutcome stack = StackOutcome::unresolved);
  /// See SampleStream::mark_stack.
  void resolve_without_stack(Sample& sample);
  /// Whether a resolved sample's frames would have the same names at any other time.
  [[nodiscard]] bool has_lasting_names(const Sample& sample) {
    return symbolizer_.are_lasting(sample.frames, sample.owner());
  }
  /// For a module that is about to be evicted.
  void forget(const std::shared_ptr<const Module>& module);
  [[nodiscard]] StackResolver& stacks() { return stacks_; }

 private:
  void read_arguments(Sample& sample);
  void name_frames(Sample& sample);
  void gather_labels(Sample& sample);

  StreamOptions options_;
  const RecordingInfo& info_;
  Symbolizer symbolizer_;
  StackResolver stacks_;
  VariableLabeller variables_;
  ProbeArgumentReader probe_arguments_;
  FutexReader futexes_;
  bool has_jitdump_ = false;
  std::vector<Label> labels_;
};

}  // namespace regprof
