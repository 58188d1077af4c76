#include "model/address_space.h"

#include <algorithm>
#include <atomic>

namespace regprof {
namespace {

std::uint64_t next_version() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

/// The first mapping that ends after `address`.
template <class Mappings>
auto first_ending_after(Mappings& mappings, Address address) {
  return std::partition_point(mappings.begin(), mappings.end(),
                              [&](const Mapping& mapping) { return mapping.range.end <= address; });
}

}  // namespace

void AddressSpace::map(const Mapping& mapping) {
  if (mapping.range.end <= mapping.range.start) return;
  unmap(mapping.range);
  mappings_.insert(first_ending_after(mappings_, mapping.range.start), mapping);
  version_ = next_version();
}

void AddressSpace::unmap(Range<Address> range) {
  if (range.end <= range.start) return;
  const auto first = first_ending_after(mappings_, range.start);
  const auto last =
      std::find_if(first, mappings_.end(), [&](const Mapping& mapping) { return mapping.range.start >= range.end; });
  if (first == last) return;

  const Mapping lowest = *first;
  const Mapping highest = *(last - 1);
  auto gap = mappings_.erase(first, last);
  if (highest.range.end > range.end) {
    gap = mappings_.insert(
        gap, {{range.end, highest.range.end}, highest.offset_of(range.end), highest.module, highest.file_bias});
  }
  if (lowest.range.start < range.start) {
    mappings_.insert(gap, {{lowest.range.start, range.start}, lowest.offset, lowest.module, lowest.file_bias});
  }
  version_ = next_version();
}

const Mapping* AddressSpace::find(Address address) const {
  const auto mapping = first_ending_after(mappings_, address);
  return mapping != mappings_.end() && mapping->range.contains(address) ? &*mapping : nullptr;
}

const std::shared_ptr<const AddressSpace>& no_mappings() {
  static const std::shared_ptr<const AddressSpace> empty = std::make_shared<AddressSpace>();
  return empty;
}

}  // namespace regprof
