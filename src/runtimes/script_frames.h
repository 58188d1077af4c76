#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "runtimes/runtime.h"
#include "unwind/running_runtimes.h"

namespace regprof {

/// Puts the frames of the runtimes in a process among the native frames of its samples. Each resolver has its own.
class ScriptFrameMerger {
 public:
  /// Both outlive the merger.
  ScriptFrameMerger(RuntimeList runtimes, ScriptPlaces& places);

  /// `frames` are those that a walk from `task` gave. A script's frame goes before the native frame whose part of the
  /// stack holds its address. One that lies in no such part is left out, for nothing says where it would belong.
  void merge(const UnwindContext& task, FrameOwner owner, std::vector<Frame>& frames);

 private:
  ScriptPlaces& places_;
  RunningRuntimes<Runtime> running_;
  absl::flat_hash_map<const Runtime*, std::unique_ptr<ScriptReader>> readers_;
  std::vector<ScriptFrame> scripts_;
  std::vector<Frame> merged_;
};

}  // namespace regprof
