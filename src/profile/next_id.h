#pragma once

#include <cstdint>
#include <vector>

namespace regprof {

/// The id that the next entry of `table` will have.
template <class Entry>
[[nodiscard]] std::uint32_t next_id(const std::vector<Entry>& table) {
  return static_cast<std::uint32_t>(table.size());
}

}  // namespace regprof
