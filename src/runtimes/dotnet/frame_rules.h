#pragma once

// How to leave a frame of a managed method. The compiler writes prologues and epilogues in a few fixed forms, both
// ahead of time and in the JIT, so the instructions at a method's start and at the pc tell as much as an unwind table.

#include <optional>

#include "base/bytes.h"
#include "regprof/terms.h"

namespace regprof::dotnet {

struct FrameRule {
  enum class Base : std::uint8_t { stack_pointer, frame_pointer, link_register };

  /// The return address is at this register plus `return_slot`, or is the link register itself.
  Base base = Base::frame_pointer;
  std::int32_t return_slot = 8;
  /// Where the caller's frame pointer is, from the same base. None if the register still holds it.
  std::optional<std::int32_t> frame_pointer_slot = 0;
  /// How far above sp the prologue has put the frame pointer. Zero without one.
  std::int32_t frame_pointer_height = 0;
  /// The method has replaced its own unoptimized code in the middle of a call, and stands on that code's frame. The
  /// return slot leads into that code.
  bool is_on_stack_replacement = false;
  /// On the way out of the method, or of one of its exception handlers.
  bool is_in_epilogue = false;

  bool operator==(const FrameRule&) const = default;
};

/// The parts of a method's code that decide a rule.
struct MethodCode {
  static constexpr std::size_t kStartBytes = 128;
  static constexpr std::size_t kBytesAround = 32;

  std::uint64_t size = 0;
  /// Of the frame's address in the method.
  std::uint64_t offset = 0;
  bool is_return_address = false;
  /// Each is as long as the constants say, or ends with the method.
  Bytes start;
  Bytes before;
  Bytes after;
};

/// For x86-64 and arm64.
[[nodiscard]] FrameRule frame_rule(Abi abi, const MethodCode& code);

}  // namespace regprof::dotnet
