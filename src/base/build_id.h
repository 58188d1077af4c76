#pragma once

#include <array>
#include <string>

#include "base/bytes.h"

namespace regprof {

/// A GNU build id, cut to the 20 bytes that perf's records have room for. Empty when it is not known.
class BuildId {
 public:
  static constexpr std::size_t kMaxSize = 20;

  BuildId() = default;
  explicit BuildId(Bytes bytes);

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] Bytes bytes() const { return {bytes_.data(), size_}; }
  [[nodiscard]] std::string hex() const;

  /// Old perf versions pad a short id with zeros and drop its size, so trailing zeros do not count.
  bool operator==(const BuildId& other) const { return bytes_ == other.bytes_; }

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const BuildId& id) {
    return Hash::combine(std::move(hash), text_of(id.bytes_));
  }

 private:
  std::array<std::byte, kMaxSize> bytes_{};
  std::uint8_t size_ = 0;
};

}  // namespace regprof
