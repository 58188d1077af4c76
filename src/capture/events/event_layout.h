#pragma once

// Which fields each kind of event asks the kernel for.

#include "capture/capture_options.h"
#include "capture/events/kernel_access.h"
#include "model/event.h"

namespace regprof {

/// Every event of a session has these, so one layout reads the start of any sample and the end of any other record.
inline constexpr std::uint64_t kCommonFields =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;

/// The kernel's largest stack dump.
inline constexpr std::uint32_t kMostDumpBytes = 65528;

/// Under any pressure, a call keeps this much of its stack: its return address and the arguments there.
inline constexpr std::uint32_t kLeastCallStackBytes = 128;

/// What decides an event's fields, besides the event.
struct LayoutRules {
  const CaptureOptions& options;
  KernelAbilities kernel;
  bool has_bpf = false;
  /// Of a typical CPU's sample ring.
  std::size_t ring_bytes = 0;

  /// What is counted, from `event`, with the fields that its role needs: the attr that the kernel is given.
  [[nodiscard]] perf_event_attr kernel_attr(const Event& event) const;
  /// The same, as the samples are once they have their stacks and periods.
  [[nodiscard]] perf_event_attr delivered_attr(const Event& event) const;
  /// For the probes at which timed calls end: a few registers, and the word at sp.
  [[nodiscard]] perf_event_attr exit_attr() const;
  [[nodiscard]] bool takes_stack_by_bpf(const Event& event) const;
};

/// An attr that counts what `counted` does, and whose samples have the rate and the fields of `sampler`'s.
[[nodiscard]] perf_event_attr with_sample_fields_of(perf_event_attr sampler, const perf_event_attr& counted);
/// How a recording declares a member that is only read. perf gives it its sampler's samples, and so needs their layout.
[[nodiscard]] perf_event_attr counting_member_attr(const perf_event_attr& sampler, const perf_event_attr& member);
/// `attr`, in the privilege levels and the machines, host or guest, in which `other` counts.
[[nodiscard]] perf_event_attr with_modes_of(const perf_event_attr& other, perf_event_attr attr);

/// Of the events through which the BPF program writes.
[[nodiscard]] perf_event_attr bpf_message_layout();

}  // namespace regprof
