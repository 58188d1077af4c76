#include "elf/elf_symbols.h"

#include <elf.h>

#include "base/bounds.h"
#include "base/byte_reader.h"

namespace regprof {

ElfSymbols::ElfSymbols(const ElfFile& elf, std::uint32_t table_type)
    : is_64_bit_(elf.is_64_bit()), order_(elf.byte_order()) {
  const std::span<const ElfSection> sections = elf.sections();
  for (const ElfSection& section : sections) {
    if (section.type == SHT_GNU_versym && table_type == SHT_DYNSYM) versions_ = section.stored;
    if (section.type != table_type || section.link >= sections.size()) continue;
    entries_ = section.stored;
    names_ = sections[section.link].stored;
  }
  if (sections.empty() && table_type == SHT_DYNSYM) find_through_dynamic_segment(elf);
}

void ElfSymbols::find_through_dynamic_segment(const ElfFile& elf) {
  ByteReader reader(elf.segment(PT_DYNAMIC).value_or(ElfRegion{}).bytes, order_);
  const auto word = [&] { return is_64_bit_ ? reader.u64() : reader.u32(); };
  std::vector<Bytes> neighbours;
  for (std::uint64_t tag = word(); tag != DT_NULL; tag = word()) {
    const Bytes table = elf.bytes_at({word()});
    if (tag == DT_SYMTAB) entries_ = table;
    if (tag == DT_STRTAB) names_ = table;
    if (tag == DT_VERSYM) versions_ = table;
    if (tag == DT_STRTAB || tag == DT_VERSYM || tag == DT_HASH || tag == DT_GNU_HASH) neighbours.push_back(table);
  }
  // The dynamic section does not give the size of .dynsym, but every linker puts one of these tables right after it.
  for (const Bytes next : neighbours) {
    if (next.data() <= entries_.data() || next.data() >= entries_.data() + entries_.size()) continue;
    entries_ = entries_.first(static_cast<std::size_t>(next.data() - entries_.data()));
  }
}

ElfSymbol ElfSymbols::operator[](std::size_t index) const {
  if (index >= size()) return {};
  const std::byte* at = entries_.data() + index * entry_size();
  const auto info = load<std::uint8_t>(at + (is_64_bit_ ? 4 : 12));
  return {
      .name_offset = load<std::uint32_t>(at, order_),
      .value = is_64_bit_ ? load<std::uint64_t>(at + 8, order_) : load<std::uint32_t>(at + 4, order_),
      .size = is_64_bit_ ? load<std::uint64_t>(at + 16, order_) : load<std::uint32_t>(at + 8, order_),
      .type = static_cast<std::uint8_t>(ELF64_ST_TYPE(info)),
      .binding = static_cast<std::uint8_t>(ELF64_ST_BIND(info)),
      .section = load<std::uint16_t>(at + (is_64_bit_ ? 6 : 14), order_),
  };
}

std::string_view ElfSymbols::name_of(const ElfSymbol& symbol) const {
  if (symbol.name_offset >= names_.size()) return {};
  const std::string_view text = text_of(names_).substr(symbol.name_offset, limits::kNameBytes);
  return text.substr(0, text.find('\0'));
}

bool ElfSymbols::is_hidden_version(std::size_t index) const {
  constexpr std::uint16_t kHidden = 0x8000;
  return index < versions_.size() / 2 && (load<std::uint16_t>(versions_.data() + 2 * index, order_) & kHidden) != 0;
}

}  // namespace regprof
