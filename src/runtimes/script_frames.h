#pragma once

#include <memory>
#include <vector>

#include "model/attribution.h"
#include "runtimes/interpreters/frame_record.h"
#include "runtimes/runtime.h"
#include "unwind/running_runtimes.h"

namespace regprof {

/// Puts the frames of the runtimes in a process among the native frames of its samples. Each resolver has its own.
class ScriptFrameMerger {
 public:
  /// Both outlive the merger.
  ScriptFrameMerger(RuntimeList runtimes, ScriptPlaces& places);

  /// `sample` has the frames that a walk from `task` gave. A script's frame goes before the native frame whose part of
  /// the stack holds its address. Those beyond a break in the native stack go last, before a frame without an address
  /// that stands for the one that was not reached. If any other is left out, the stack is no longer called whole.
  void merge(const UnwindContext& task, FrameOwner owner, Attribution& sample);

 private:
  /// False if one is left out.
  bool insert_scripts(bool are_natives_whole, std::vector<Frame>& frames);

  ScriptPlaces& places_;
  RunningRuntimes<Runtime> running_;
  std::vector<std::pair<const Runtime*, std::unique_ptr<ScriptReader>>> readers_;
  FrameRecord record_;
  std::vector<ScriptFrame> scripts_;
  std::vector<Frame> merged_;
};

/// Cuts a stack that script frames have made too long.
void keep_to_frame_limit(Attribution& sample);

}  // namespace regprof
