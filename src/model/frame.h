#pragma once

#include <cstdint>
#include <string>

#include "base/address.h"
#include "regprof/terms.h"

namespace regprof {

class Module;
struct ScriptPlace;

/// One frame of a stack, not yet named: a place in native code, or in the code of a runtime's own language.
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
  /// The frame's part of the stack runs from here to its caller's `sp`. Zero unless the frame was just unwound.
  Address sp;
  /// Null for native code. A script's frame stands before the native frame that runs it, and shares the fields above.
  const ScriptPlace* script = nullptr;
  /// What a virtual machine calls this native code, which it made. It serves where nothing else gives a name.
  const std::string* code_name = nullptr;

  /// A return address points after its call, which can be the first byte of the next function.
  [[nodiscard]] Address lookup_address() const { return address - (is_return_address ? 1 : 0); }
  [[nodiscard]] FileOffset lookup_offset() const { return offset - (is_return_address ? 1 : 0); }
};

/// Stands for the native frame that runs a script's frames, where the native stack broke off before it.
inline constexpr Frame kUnreachedFrame{.via = Via::recorded};

/// Whose frame it is, and when. JIT code has no other identity.
struct FrameOwner {
  std::uint32_t pid = 0;
  std::uint64_t time_ns = 0;
};

}  // namespace regprof
