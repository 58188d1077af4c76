#pragma once

// In a long recording most samples have a stack that an earlier one had. Where the file holds the stack ready-made, the
// same bytes in the same address spaces mean the same frames. So one hash of those bytes can stand in for decoding,
// naming and interning each frame.

#include <absl/container/flat_hash_map.h>

#include "model/sample.h"

namespace regprof {

/// Numbers that a consumer has given to stacks of a recording by regprof.
class MarkedStacks {
 public:
  /// Whether a tracked sample's bytes alone say what its stack is, and nothing but the stack is derived from that.
  [[nodiscard]] static bool can_mark(const Sample& sample);

  /// `can_mark` holds for the sample.
  void mark(const Sample& sample, std::uint32_t number);
  [[nodiscard]] std::optional<std::uint32_t> find(const Sample& sample) const;
  void clear() { marks_.clear(); }

 private:
  /// With 96 bits, a new stack is taken for a known one in about one of 10^22 samples.
  struct Digest {
    std::uint32_t high;
    std::uint32_t low;
    std::uint32_t check;
    bool operator==(const Digest&) const = default;
  };
  struct DigestHash {
    std::size_t operator()(const Digest& digest) const { return std::uint64_t{digest.high} << 32 | digest.low; }
  };

  [[nodiscard]] static Digest digest_of(const Sample& sample);

  absl::flat_hash_map<Digest, std::uint32_t, DigestHash> marks_;
};

}  // namespace regprof
