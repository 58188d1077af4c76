#pragma once

#include <memory>
#include <vector>

#include "model/address_space.h"
#include "unwind/code/code.h"
#include "unwind/runtime_rules.h"
#include "unwind/sites/site.h"

namespace regprof::unwind {

/// A site at its address in a process.
struct MappedSite {
  Site site;
  /// Null outside every executable mapping.
  const Module* module = nullptr;
  FileOffset offset;
  /// False if the site was assumed, since no file holds the code.
  bool is_read_from_file = false;
};

/// Finds the site at an address. A known return address costs one probe of a direct-mapped table, and no allocation,
/// lock or I/O. Behind the table, what is known of a module is kept by file offset, so that all its processes share it.
class SiteCache {
 public:
  /// `runtimes` outlive the cache.
  explicit SiteCache(std::span<const RuntimeRules* const> runtimes);
  ~SiteCache();

  /// The sites that return addresses lead to, in one address space.
  class ReturnSites {
   public:
    ReturnSites(SiteCache& cache, const AddressSpace& space, Abi abi)
        : cache_(cache),
          space_(space),
          abi_(abi),
          tag_(space.version() << 3 | static_cast<std::uint64_t>(abi) << 1 | 1) {}

    /// Valid until the next call. `address` has any Thumb bit.
    [[nodiscard]] const MappedSite& find(Address address) const {
      Entry& entry = cache_.entries_[((address.value + (tag_ << 20)) * 0x9e3779b97f4a7c15) >> (64 - kIndexBits)];
      if (entry.address != address || entry.tag != tag_)
        entry = {address, tag_, cache_.look_up(space_, abi_, address, true)};
      return entry.value;
    }

   private:
    SiteCache& cache_;
    const AddressSpace& space_;
    Abi abi_;
    std::uint64_t tag_;
  };

  /// `at_call` says that `address` is a return address.
  [[nodiscard]] MappedSite find(const AddressSpace& space, Abi abi, Address address, bool at_call) {
    // Most PCs come once or twice, and would only push return addresses out of the table.
    return at_call ? ReturnSites(*this, space, abi).find(address) : look_up(space, abi, address, false);
  }

  /// See ModuleSites::step_by_code.
  [[nodiscard]] const Step* step_by_code(const Module& module, CodePosition position, bool at_call);

  [[nodiscard]] std::optional<Range<FileOffset>> function_range(const Module& module, FileOffset offset);
  /// Null unless a runtime built the module.
  [[nodiscard]] FileRules* runtime_rules(const Module& module);
  /// Drops all that is known of a module. No address space that is still in use may map it.
  void forget(const Module& module);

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
