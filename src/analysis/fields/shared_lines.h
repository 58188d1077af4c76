#pragma once

#include "analysis/fields/sampled_access.h"

namespace regprof::fields {

/// How often one thread was seen to use some bytes of a cache line.
struct LineUse {
  std::uint32_t tid = 0;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  std::string comm;
  std::string field;
  std::uint64_t writes = 0;
  std::uint64_t reads = 0;
};

/// A cache line that threads write in turns, each at bytes of its own: false sharing.
struct SharedLine {
  std::uint32_t pid = 0;
  Address address;
  /// Those that are charged to an access of the line.
  std::uint64_t samples = 0;
  /// By offset.
  std::vector<LineUse> uses;
};

/// Finds them in one recording.
class SharedLineFinder {
 public:
  /// In time order.
  void add(const Sample& sample, const SampledAccess& access);
  [[nodiscard]] std::vector<SharedLine> finish() const;

 private:
  struct Line {
    std::vector<LineUse> uses;
    /// Those whose time is the line's, and all that saw it used.
    std::uint64_t samples = 0;
    std::uint64_t sightings = 0;
    /// Of the last write: bit N is set if it covered byte N.
    std::uint64_t last_bytes = 0;
    std::uint32_t last_tid = 0;
    /// How often a write followed one by another thread to other bytes.
    std::uint64_t turns = 0;
  };

  /// Null if the line is not followed, since no write to it has been seen.
  Line* add_use(const Sample& sample, Address address, std::uint32_t bytes, std::string_view field, bool writes);

  absl::flat_hash_map<std::pair<std::uint32_t, Address>, Line> lines_;
};

}  // namespace regprof::fields
