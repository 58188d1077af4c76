#pragma once

#include <string>

#include "base/address.h"

namespace regprof {

/// The value of a variable, or a label that the program publishes, as the capture has read it.
struct CapturedValue {
  std::string key;
  std::string text;
  /// If it was read at a call's entry and not at the sample, the pc and sp there. That call may have returned.
  Address entry{};
  Address entry_sp{};
};

}  // namespace regprof
