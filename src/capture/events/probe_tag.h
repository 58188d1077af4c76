#pragma once

#include <cstdint>

#include "model/timed_call.h"

namespace regprof {

/// Where in a timed call a probe lies.
enum class ProbePoint : std::uint8_t {
  none,
  entry,
  /// The function's first instruction returns.
  entry_and_return,
  /// The call's end can be seen only at its return address.
  entry_and_jump,
  return_instruction,
  /// A jump back to the entry.
  restart,
  /// A jump that may be a tail call to code that has no probes.
  jump,
  /// The caller's instruction after the call.
  return_address,
};

/// What the samples of one probe of --returns mean. It travels with them, so their reader needs no table of addresses.
struct ProbeTag {
  ProbePoint point = ProbePoint::none;
  bool is_go = false;
  /// These two are an entry's. Zero bytes mean the whole register.
  ResultType result_type = ResultType::whole_register;
  std::uint8_t result_bytes = 0;
  /// Which --call it serves.
  std::uint32_t function = 0;

  [[nodiscard]] bool is_entry() const { return point >= ProbePoint::entry && point <= ProbePoint::entry_and_jump; }
  /// Such a probe's samples are not delivered. They only tell how calls end.
  [[nodiscard]] bool is_exit() const { return point >= ProbePoint::return_instruction; }

  bool operator==(const ProbeTag&) const = default;
};

}  // namespace regprof
