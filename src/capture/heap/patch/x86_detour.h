#pragma once

// A function is hooked by writing a jump over its first instructions. Those move to a trampoline, which runs them and
// jumps back, and through which the hook calls the real function:
//
//     function:   jmp stub                   stub:        lea r11, [pointer]
//                 the rest  <────────┐                    jmp hook
//                                    │       pointer:     the trampoline's address
//                                    │       trampoline:  the first instructions
//                                    └─────────────────── jmp

#include <vector>

#include "base/address.h"
#include "base/bytes.h"

namespace regprof {

inline constexpr std::size_t kDetourJumpBytes = 5;
/// No stub is longer with its trampoline.
inline constexpr std::size_t kDetourBytes = 128;

struct DetourRequest {
  Address function;
  /// The function's code as its file has it.
  Bytes body;
  /// What the process has at its start, with at least 32 bytes.
  Bytes live;
  /// Where the stub goes, within 2 GiB of the function and its data.
  Address stub;
  Address hook;
  /// A request for a size that no machine has goes past the hook, so that the exception for it meets no frame of ours.
  bool skips_absurd_sizes = false;
};

struct Detour {
  /// For the stub's address, and for the function's.
  ByteBuffer stub;
  ByteBuffer jump;
  /// For a thread that is about to run one of the moved instructions: its old address and its new one.
  std::vector<std::pair<Address, Address>> moved;
};

/// Throws Error if the function's start cannot be moved.
[[nodiscard]] Detour make_x86_detour(const DetourRequest& request);

}  // namespace regprof
