#pragma once

#include <cstdint>
#include <vector>

#include "capture/events/probe_tag.h"
#include "model/event.h"

namespace regprof {

/// One event of a session, as the kernel writes it and as it is delivered.
struct Channel {
  Event written;
  const Event* delivered = nullptr;
  bool takes_stack_by_bpf = false;
  /// If its samples read a group's counters: the delivered event of each, in order. An auxiliary leader's is null.
  std::vector<const Event*> read_events;
};

/// What one of the kernel's event ids stands for.
struct Source {
  /// Null for the BPF program's output.
  const Channel* channel = nullptr;
  /// The descriptors that one call opened for an event, on all CPUs and threads, share this number.
  std::uint32_t opening = 0;
  std::uint64_t id = 0;
  /// See CgroupFilter.
  bool is_on_command_cgroup = false;
  ProbeTag probe{};
};

}  // namespace regprof
