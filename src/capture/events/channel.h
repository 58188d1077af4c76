#pragma once

#include <cstdint>

#include "model/event.h"

namespace regprof {

/// One event of a session, as the kernel writes it and as it is delivered.
struct Channel {
  Event written;
  const Event* delivered = nullptr;
  bool takes_stack_by_bpf = false;
};

/// What one of the kernel's event ids stands for.
struct Source {
  /// Null for the BPF program's output.
  const Channel* channel = nullptr;
  /// The descriptors that were opened together share this number.
  std::uint32_t opening = 0;
  std::uint64_t id = 0;
};

}  // namespace regprof
