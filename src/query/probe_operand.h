#pragma once

// `argN` at a USDT probe.

#include "model/sample.h"
#include "regprof/error.h"

namespace regprof {

[[nodiscard]] inline bool is_at_probe(const Sample& sample) {
  return sample.event != nullptr && is_usdt_event(*sample.event);
}

/// `number` counts from 1. None if the probe has no such argument, or its value is not known.
[[nodiscard]] std::optional<std::uint64_t> probe_argument(const Sample& sample, unsigned number);

/// Why `probe_argument` gave none.
[[nodiscard]] Error explain_probe_argument(const Sample& sample, unsigned number);

}  // namespace regprof
