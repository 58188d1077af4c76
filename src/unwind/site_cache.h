#pragma once

#include <memory>
#include <vector>

#include "process/address_space.h"
#include "unwind/code/code.h"
#include "unwind/site.h"

namespace regprof::unwind {

/// A site at its address in a process.
struct MappedSite {
  Site site;
  /// Null outside every executable mapping.
  const Module* module = nullptr;
  FileOffset offset;
};

/// Finds the site at an address. A hit costs one probe of a direct-mapped table, and no allocation, lock or I/O.
/// Behind the table, what is known of a module is kept by file offset, so that all its processes share it.
class SiteCache {
 public:
  SiteCache();
  ~SiteCache();

  /// Valid until the next call. `at_call` says that `address` is a return address, with any Thumb bit.
  [[nodiscard]] const MappedSite& find(const AddressSpace& space, Abi abi, Address address, bool at_call) {
    const std::uint64_t tag = space.version() << 4 | static_cast<std::uint64_t>(abi) << 2 | (at_call ? 3U : 1U);
    Entry& entry = entries_[((address.value + (tag << 20)) * 0x9e3779b97f4a7c15) >> (64 - kIndexBits)];
    if (entry.address != address || entry.tag != tag) entry = {address, tag, look_up(space, abi, address, at_call)};
    return entry.value;
  }

  /// What the code at a site says, for where its table has led to a bad frame. Null if that is not sure.
  [[nodiscard]] const Step* second_opinion(const Module& module, CodePosition position, bool at_call);

  [[nodiscard]] std::optional<Range<FileOffset>> function_range(const Module& module, FileOffset offset);

 private:
  static constexpr unsigned kIndexBits = 14;

  struct alignas(64) Entry {
    Address address;
    std::uint64_t tag = 0;
    MappedSite value;
  };
  struct Modules;

  MappedSite look_up(const AddressSpace& space, Abi abi, Address address, bool at_call);

  std::vector<Entry> entries_;
  std::unique_ptr<Modules> modules_;
};

}  // namespace regprof::unwind
