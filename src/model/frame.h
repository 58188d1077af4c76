#pragma once

#include "base/address.h"
#include "regprof/terms.h"

namespace regprof {

class Module;

/// One physical frame of a stack, not yet named.
struct Frame {
  /// Linear, without a Thumb bit or pointer-authentication bits, and not moved back into the call.
  Address address;
  /// Null outside every known mapping.
  const Module* module = nullptr;
  /// Of `address` in the module.
  FileOffset offset;
  Mode mode = Mode::user;
  Via via = Via::sample;
  /// False for a PC: the leaf, and a frame that a signal or the kernel interrupted.
  bool is_return_address = false;
  /// Small and dense, and the same for all frames that one Unwinder finds at this place in this module, so later
  /// stages index their own tables by it. Zero for a frame that came another way.
  std::uint32_t site = 0;

  /// A return address points after its call, which can be the first byte of the next function.
  [[nodiscard]] Address lookup_address() const { return address - (is_return_address ? 1 : 0); }
  [[nodiscard]] FileOffset lookup_offset() const { return offset - (is_return_address ? 1 : 0); }
};

}  // namespace regprof
