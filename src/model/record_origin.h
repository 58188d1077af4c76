#pragma once

#include <cstdint>
#include <optional>

namespace regprof {

/// Who caused a record, where and when: a sample's own fields, or another record's `sample_id` trailer.
struct RecordOrigin {
  std::optional<std::uint32_t> pid;
  std::optional<std::uint32_t> tid;
  std::optional<std::uint32_t> cpu;
  std::optional<std::uint64_t> time_ns;
};

}  // namespace regprof
