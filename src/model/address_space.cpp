#include "model/address_space.h"

#include <atomic>

namespace regprof {
namespace {

std::uint64_t next_version() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

void AddressSpace::map(const Mapping& mapping) {
  if (mapping.range.end <= mapping.range.start) return;
  // Counted first, so that a module which replaces its own mapping is not seen to go and come.
  count_mappings_of(mapping.module, 1);
  unmap(mapping.range);
  mappings_.assign(mapping.range.end.value, mapping);
  version_ = next_version();
}

void AddressSpace::unmap(Range<Address> range) {
  while (range.start < range.end) {
    const Mappings::Iterator next = mappings_.upper_bound(range.start.value);
    if (next == mappings_.end() || next->range.start >= range.end) return;
    const Mapping old = *next;
    mappings_.erase(old.range.end.value);
    if (old.range.start < range.start) insert({{old.range.start, range.start}, old.offset, old.module, old.file_bias});
    if (old.range.end > range.end)
      insert({{range.end, old.range.end}, old.offset_of(range.end), old.module, old.file_bias});
    count_mappings_of(old.module, -1);
    version_ = next_version();
  }
}

void AddressSpace::insert(const Mapping& mapping) {
  mappings_.assign(mapping.range.end.value, mapping);
  count_mappings_of(mapping.module, 1);
}

void AddressSpace::count_mappings_of(const Module* module, int change) {
  const ModuleUse* use = modules_.find(module);
  const std::size_t count = (use != nullptr ? use->mappings : 0) + static_cast<std::size_t>(change);
  if (use == nullptr || count == 0) modules_version_ = next_version();
  count == 0 ? modules_.erase(module) : modules_.assign(module, {module, count});
}

const std::shared_ptr<const AddressSpace>& no_mappings() {
  static const std::shared_ptr<const AddressSpace> empty = std::make_shared<AddressSpace>();
  return empty;
}

}  // namespace regprof
