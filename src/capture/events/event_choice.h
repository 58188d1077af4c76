#pragma once

#include <functional>
#include <vector>

#include "base/diagnostics.h"
#include "capture/capture_options.h"
#include "capture/events/event_group.h"
#include "capture/events/kernel_access.h"
#include "capture/events/spec/event_spec.h"

namespace regprof {

/// What a machine allows of events.
struct EventSupport {
  /// Zero if the group opens, else the errno value.
  std::function<int(const EventGroup&)> try_open;
  bool samples_kernel_code = false;
  std::uint64_t most_frequency_hz = 100'000;
  /// Whether the default event should ask for precision.
  bool may_be_precise = true;
  /// User registers, as perf's mask, that unwinding can use but that only some CPUs and events grant.
  std::uint64_t optional_user_slots = 0;
  EventSources sources;

  [[nodiscard]] static EventSupport of_this_machine(const KernelAbilities& kernel,
                                                    std::function<int(const EventGroup&)> try_open);
};

/// The events for `options`, each stepped down to what opens, with a notice for each step. One that does not open in
/// any form is returned as it was asked for, so that opening it gives the reason.
[[nodiscard]] std::vector<EventGroup> choose_events(const CaptureOptions& options, const EventSupport& support,
                                                    Diagnostics& diagnostics);

[[nodiscard]] Event off_cpu_event(bool samples_kernel_code);
[[nodiscard]] Event tracking_event();

/// Whether a hardware counter drives it, and not the kernel itself.
[[nodiscard]] bool is_hardware_event(const perf_event_attr& attr);

}  // namespace regprof
