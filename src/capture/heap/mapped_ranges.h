#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace regprof {

/// A process's large mappings. Unlike a block, a mapping can be given back in parts.
class MappedRanges {
 public:
  struct Part {
    std::uint64_t id = 0;
    std::uint64_t bytes = 0;
    bool operator==(const Part&) const = default;
  };

  /// Nothing is at these addresses yet.
  void add(std::uint64_t address, std::uint64_t bytes, std::uint64_t id);
  /// Returns what it took from each mapping.
  std::vector<Part> remove(std::uint64_t address, std::uint64_t bytes);

 private:
  /// By their first addresses.
  std::map<std::uint64_t, Part> parts_;
};

}  // namespace regprof
