#pragma once

#include <memory>

#include "base/address.h"
#include "base/persistent_map.h"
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

/// The executable mappings of one process, or of the kernel, at one moment. A copy takes constant time, so each sample
/// can have the space of its own moment however many mappings there are.
class AddressSpace {
 public:
  /// By the end of their ranges.
  using Mappings = PersistentMap<std::uint64_t, Mapping>;

  struct ModuleUse {
    /// Null for mappings without one.
    const Module* module = nullptr;
    std::size_t mappings = 0;
  };
  using Modules = PersistentMap<const Module*, ModuleUse>;

  /// Replaces whatever it overlaps, as mmap does.
  void map(const Mapping& mapping);
  void unmap(Range<Address> range);

  [[nodiscard]] const Mapping* find(Address address) const {
    const Mappings::Iterator next = mappings_.upper_bound(address.value);
    return next != mappings_.end() && next->range.start <= address ? &*next : nullptr;
  }
  /// In address order.
  [[nodiscard]] const Mappings& mappings() const { return mappings_; }
  /// Each once, in no order.
  [[nodiscard]] const Modules& modules() const { return modules_; }

  /// Equal versions mean equal mappings, across all address spaces, so a cache can be keyed by version and address.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// The same for the set of modules, which changes far more rarely in a process that maps code as it runs.
  [[nodiscard]] std::uint64_t modules_version() const { return modules_version_; }

 private:
  void insert(const Mapping& mapping);
  void count_mappings_of(const Module* module, int change);

  Mappings mappings_;
  Modules modules_;
  std::uint64_t version_ = 0;
  std::uint64_t modules_version_ = 0;
};

/// The space of a process that no record has mentioned.
[[nodiscard]] const std::shared_ptr<const AddressSpace>& no_mappings();

}  // namespace regprof
