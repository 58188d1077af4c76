#pragma once

#include "analysis/fields/module_fields.h"
#include "model/sample.h"

namespace regprof::fields {

/// A write that the thread has just made or is about to make. The sample's time is not its own.
struct NearbyWrite {
  std::string_view field;
  /// None if the registers that it needs were not recorded, or change in between.
  std::optional<Address> address;
  std::uint32_t size = 0;
};

/// The load or store that a sample stands for.
struct SampledAccess {
  /// Valid until the finder's next call.
  const Access* access = nullptr;
  /// The module whose types `access` refers to. It can be null.
  ModuleFields* module = nullptr;
  /// Where the event, the registers or the instruction itself give it.
  std::optional<Address> address;
  /// Zero if it is not known.
  std::uint32_t size = 0;
  bool writes = false;
  /// A CPU buffers plain stores, so few samples land just after one.
  std::optional<NearbyWrite> nearby_write;
};

/// Finds the accesses of one recording's samples. It must not outlive their stream.
class AccessFinder {
 public:
  [[nodiscard]] SampledAccess find(const Sample& sample);
  /// Null if its instructions cannot be analysed.
  [[nodiscard]] ModuleFields* fields_of(const Module& module);
  /// Those that have been asked for, in that order.
  [[nodiscard]] std::span<const std::unique_ptr<ModuleFields>> modules() const { return opened_; }

 private:
  /// Where a module's variables lie in a process.
  struct DataRange {
    Range<Address> range;
    std::uint64_t load_bias = 0;
    const Module* module = nullptr;
  };

  SampledAccess find_by_instruction(const Sample& sample);
  SampledAccess only(Charge charge);
  const std::vector<DataRange>& data_ranges(const AddressSpace& space);

  std::vector<std::unique_ptr<ModuleFields>> opened_;
  absl::flat_hash_map<const Module*, ModuleFields*> by_module_;
  /// By AddressSpace::version.
  absl::flat_hash_map<std::uint64_t, std::vector<DataRange>> data_ranges_;
  Access scratch_;
};

}  // namespace regprof::fields
