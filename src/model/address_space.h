#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/address.h"
#include "model/module.h"

namespace regprof {

struct Mapping {
  Range<Address> range;
  /// Where `range.start` lies in the module. Code that has no file is known by its address, so there they are equal.
  FileOffset offset;
  const Module* module = nullptr;
  /// What turns an address into an offset in the file that was mapped, also if that is no ELF file.
  std::uint64_t file_bias = 0;

  [[nodiscard]] FileOffset offset_in_mapped_file(Address address) const { return {address.value + file_bias}; }
  [[nodiscard]] FileOffset offset_of(Address address) const { return offset + (address - range.start); }
};

/// The executable mappings of one process, or of the kernel, at one moment.
class AddressSpace {
 public:
  /// Replaces whatever it overlaps, as mmap does.
  void map(const Mapping& mapping);
  void unmap(Range<Address> range);

  [[nodiscard]] const Mapping* find(Address address) const;
  /// In address order.
  [[nodiscard]] std::span<const Mapping> mappings() const { return mappings_; }

  /// Equal versions mean equal mappings, across all address spaces, so a cache can be keyed by version and address.
  [[nodiscard]] std::uint64_t version() const { return version_; }

 private:
  std::vector<Mapping> mappings_;
  std::uint64_t version_ = 0;
};

/// The space of a process that no record has mentioned.
[[nodiscard]] const std::shared_ptr<const AddressSpace>& no_mappings();

}  // namespace regprof
