#pragma once

#include <functional>
#include <vector>

#include "base/diagnostics.h"
#include "capture/capture_options.h"
#include "model/event.h"

namespace regprof {

/// What the machine says to an event.
struct EventJudge {
  /// Zero if it opens, else the errno value.
  std::function<int(const Event&)> try_open;
  bool samples_kernel_code = false;
  std::uint64_t most_frequency_hz = 100'000;
  /// Whether the default event should ask for precision.
  bool may_be_precise = true;
};

/// The counting events for `options`, each stepped down to what opens, with a notice for each step. One that does
/// not open in any form is returned as it was asked for, so that opening it gives the reason.
[[nodiscard]] std::vector<Event> choose_events(const CaptureOptions& options, const EventJudge& judge,
                                               Diagnostics& diagnostics);

/// False on ARM, whose core PMUs open with any precision level and ignore it.
[[nodiscard]] bool machine_may_be_precise();

[[nodiscard]] Event off_cpu_event(bool samples_kernel_code);
[[nodiscard]] Event tracking_event();

/// Whether a hardware counter drives it, and not the kernel itself.
[[nodiscard]] bool is_hardware_event(const perf_event_attr& attr);

}  // namespace regprof
