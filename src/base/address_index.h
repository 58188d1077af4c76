#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace regprof {

/// A lookup table over sorted addresses. It divides their range into equal buckets of about four addresses each, so a
/// search is one table read and a short binary search. A binary search over all the functions of a large program would
/// miss the CPU's cache at most of its steps.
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
    bucket_starts_.reserve(buckets + 1);
    for (std::uint32_t index = 0; index < count; ++index) {
      const std::size_t bucket = std::min<std::uint64_t>((address_of(index) - lowest_) >> shift_, buckets - 1);
      while (bucket_starts_.size() <= bucket) bucket_starts_.push_back(index);
    }
    bucket_starts_.push_back(count);
  }

  /// How many of the addresses are at most `address`.
  template <class AddressOf>
  [[nodiscard]] std::uint32_t count_up_to(std::uint64_t address, AddressOf address_of) const {
    if (bucket_starts_.empty() || address < lowest_) return 0;
    const std::size_t bucket = std::min<std::uint64_t>((address - lowest_) >> shift_, bucket_starts_.size() - 2);
    std::uint32_t low = bucket_starts_[bucket];
    for (std::uint32_t high = bucket_starts_[bucket + 1]; low < high;) {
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
  /// log2 of a bucket's size in bytes.
  unsigned shift_ = 0;
  /// For each bucket, the index of the first address in it or after it. One more entry holds the number of addresses.
  std::vector<std::uint32_t> bucket_starts_;
};

}  // namespace regprof
