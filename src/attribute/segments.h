#pragma once

// On x86 a sample's IP is linear, but the ip and sp in a register set are offsets into segments.

#include <optional>

#include "abi/register_set.h"
#include "base/address.h"

namespace regprof {

struct Segments {
  /// None if the code segment is not flat and nothing gives its base.
  std::optional<std::uint64_t> code_base = 0;
  /// The kernel dumps from sp as if it were linear, so with a stack segment the bytes are from somewhere else.
  bool is_stack_flat = true;

  [[nodiscard]] bool is_flat() const { return code_base == 0U && is_stack_flat; }
};

/// `relative_ip` is the user ip from a register set or a callchain. `linear_ip` is the sample's IP, if it is the same
/// instruction: a user-mode sample of an event that is not precise.
[[nodiscard]] Segments find_segments(const std::optional<RegisterSet>& registers, std::optional<Address> relative_ip,
                                     std::optional<Address> linear_ip);

}  // namespace regprof
