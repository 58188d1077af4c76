#pragma once

#include "capture/scripts/interpreter_watch.h"
#include "capture/target/live_target.h"
#include "capture/waits/wait_tracker.h"

namespace regprof {

/// Tells `waits` about the target's threads that are blocked now. An idle thread may never switch while it is
/// recorded, so its stack is read from outside, with the sp and pc that /proc shows. The other registers, and with
/// them an interpreter's frames, are known only with BPF.
void add_sleepers(const LiveTarget& target, const Event& event, bool may_use_bpf, const InterpreterWatch& interpreters,
                  std::uint64_t since_ns, WaitTracker& waits);

}  // namespace regprof
