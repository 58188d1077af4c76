#include "elf/load_bias.h"

#include <elf.h>

namespace regprof {

std::optional<std::uint64_t> load_bias(const ElfFile& elf, Range<Address> mapping, FileOffset offset) {
  // A mapping's first page can begin with the end of another segment, so prefer to go by an executable section.
  for (const ElfSection& section : elf.sections()) {
    const auto start = (section.flags & SHF_EXECINSTR) != 0 ? elf.offset_of(section.range.start) : std::nullopt;
    if (start && *start < offset + mapping.size() && offset < *start + section.range.size()) {
      return mapping.start.value + (*start - offset) - section.range.start.value;
    }
  }
  const auto address = elf.address_of(offset);
  return address ? std::optional(mapping.start.value - address->value) : std::nullopt;
}

}  // namespace regprof
