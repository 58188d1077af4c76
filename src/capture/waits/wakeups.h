#pragma once

// A wake-up comes from the BPF program as a message, after the waker's stack. It goes on as an ordinary sample of the
// waker, so that it is unwound, named and stored like any other.

#include "capture/bpf/protocol.h"
#include "model/event.h"
#include "model/raw_sample.h"

namespace regprof {

[[nodiscard]] Event wakeup_event();

/// None if the BPF program's message is of another kind.
[[nodiscard]] std::optional<wakeup_message> wakeup_in(const RawSample& message);

/// Gives a message the fields of a sample of `event`. Its stack is dropped unless the waker `is_recorded`.
void complete_wakeup(RawSample& sample, const Event& event, bool is_recorded);

}  // namespace regprof
