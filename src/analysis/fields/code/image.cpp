#include "analysis/fields/code/image.h"

#include <elf.h>

#include "base/byte_reader.h"
#include "elf/elf_symbols.h"

namespace regprof::fields {

Image::Image(const ElfFile& elf) : elf_(elf) {
  if (const ElfSection* table = elf.find_section(".got")) offset_table_ = table->range;
  for (const ElfSection& section : elf.sections()) {
    if (elf.type() != ET_EXEC || (section.flags & SHF_ALLOC) == 0) continue;
    if (absolute_.size() == 0) absolute_ = section.range;
    absolute_ = {std::min(absolute_.start, section.range.start), std::max(absolute_.end, section.range.end)};
  }
  const std::optional<ElfRegion> relocations = elf.section(".rela.dyn");
  const ElfSymbols symbols(elf, SHT_DYNSYM);
  for (ByteReader reader(relocations ? relocations->bytes : Bytes{}, std::endian::little); reader.remaining() >= 24;) {
    const ElfAddress place{reader.u64()};
    const std::uint32_t type = reader.u32();
    const ElfSymbol symbol = symbols[reader.u32()];
    const std::uint64_t addend = reader.u64();
    if (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE) relocated_[place] = {addend};
    if ((type == R_X86_64_GLOB_DAT || type == R_AARCH64_GLOB_DAT) && symbol.section != SHN_UNDEF) {
      relocated_[place] = {symbol.value + addend};
    }
  }
}

std::optional<ElfAddress> Image::pointer_at(ElfAddress address) const {
  if (const auto found = relocated_.find(address); found != relocated_.end()) return found->second;
  // Packed relocations keep their addend in place.
  const std::uint64_t stored = ByteReader(elf_.bytes_at(address), std::endian::little).u64();
  return stored != 0 ? std::optional(ElfAddress{stored}) : std::nullopt;
}

bool Image::is_in_global_offset_table(ElfAddress address) const { return offset_table_.contains(address); }

bool Image::is_absolute_address(std::int64_t constant) const {
  return absolute_.contains({static_cast<std::uint64_t>(constant)});
}

}  // namespace regprof::fields
