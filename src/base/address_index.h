#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace regprof {

/// Narrows a search among sorted addresses to a few neighbours. A binary search over all the functions of a large
/// program would miss the CPU's cache at most of its steps.
class AddressIndex {
 public:
  AddressIndex() = default;

  /// `address_of(i)` gives the i-th of `count` addresses. If they are not in order, searches only give wrong answers.
  template <class AddressOf>
  AddressIndex(std::uint32_t count, AddressOf address_of) {
    if (count == 0) return;
    lowest_ = address_of(0);
    const std::uint64_t span = address_of(count - 1) - lowest_;
    shift_ = static_cast<unsigned>(std::bit_width(span / (count / kAddressesPerBucket + 2)));
    const std::size_t buckets = (span >> shift_) + 1;
    firsts_.reserve(buckets + 1);
    for (std::uint32_t index = 0; index < count; ++index) {
      const std::size_t bucket = std::min<std::uint64_t>((address_of(index) - lowest_) >> shift_, buckets - 1);
      while (firsts_.size() <= bucket) firsts_.push_back(index);
    }
    firsts_.push_back(count);
  }

  /// How many of the addresses are at most `address`.
  template <class AddressOf>
  [[nodiscard]] std::uint32_t count_up_to(std::uint64_t address, AddressOf address_of) const {
    if (firsts_.empty() || address < lowest_) return 0;
    const std::size_t bucket = std::min<std::uint64_t>((address - lowest_) >> shift_, firsts_.size() - 2);
    std::uint32_t low = firsts_[bucket];
    for (std::uint32_t high = firsts_[bucket + 1]; low < high;) {
      const std::uint32_t middle = low + (high - low) / 2;
      if (address_of(middle) <= address) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

 private:
  static constexpr std::uint32_t kAddressesPerBucket = 4;

  std::uint64_t lowest_ = 0;
  /// A bucket is this power of two of bytes.
  unsigned shift_ = 0;
  /// By bucket, the first address in it or after it; and last the count.
  std::vector<std::uint32_t> firsts_;
};

}  // namespace regprof
