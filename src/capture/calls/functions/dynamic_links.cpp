#include "capture/calls/functions/dynamic_links.h"

#include <elf.h>

#include <array>
#include <map>

#include "base/byte_reader.h"
#include "elf/elf_symbols.h"

namespace regprof {
namespace {

struct RelocationTypes {
  std::uint32_t jump_slot;
  std::uint32_t global_data;
  std::uint32_t pointer;
  std::uint32_t indirect;
};

/// By Abi.
constexpr std::array<RelocationTypes, 4> kRelocationTypes{{
    {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_64, R_X86_64_IRELATIVE},
    {R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_32, R_386_IRELATIVE},
    {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_ABS64, R_AARCH64_IRELATIVE},
    {R_ARM_JUMP_SLOT, R_ARM_GLOB_DAT, R_ARM_ABS32, R_ARM_IRELATIVE},
}};

constexpr std::uint16_t kVersionIndexMask = 0x7fff;

using VersionNames = std::map<std::uint16_t, std::string_view>;

/// Visits a linked list of version structures. Each has the offset of the next at `next_field`.
template <class Visit>
void for_each_chained(Bytes bytes, std::size_t next_field, Visit visit) {
  while (bytes.size() >= next_field + 4) {
    visit(bytes);
    const auto next = load<std::uint32_t>(bytes.data() + next_field);
    if (next == 0 || next > bytes.size()) return;
    bytes = bytes.subspan(next);
  }
}

Bytes bytes_from(Bytes bytes, std::size_t offset) { return offset < bytes.size() ? bytes.subspan(offset) : Bytes{}; }

/// The version structures are the same in both ELF classes, and a running program's byte order is ours.
VersionNames read_version_names(const ElfFile& elf) {
  VersionNames names;
  for (const ElfSection& section : elf.sections()) {
    if (section.link >= elf.sections().size()) continue;
    const auto name_at = [&](Bytes field) {
      return ByteReader(bytes_from(elf.sections()[section.link].stored, ByteReader(field).u32())).c_string();
    };
    if (section.type == SHT_GNU_verdef) {
      for_each_chained(section.stored, offsetof(Elf64_Verdef, vd_next), [&](Bytes entry) {
        names[load<std::uint16_t>(&entry[offsetof(Elf64_Verdef, vd_ndx)])] =
            name_at(bytes_from(entry, load<std::uint32_t>(&entry[offsetof(Elf64_Verdef, vd_aux)])));
      });
    } else if (section.type == SHT_GNU_verneed) {
      for_each_chained(section.stored, offsetof(Elf64_Verneed, vn_next), [&](Bytes file) {
        const Bytes needs = bytes_from(file, load<std::uint32_t>(&file[offsetof(Elf64_Verneed, vn_aux)]));
        for_each_chained(needs, offsetof(Elf64_Vernaux, vna_next), [&](Bytes need) {
          names[load<std::uint16_t>(&need[offsetof(Elf64_Vernaux, vna_other)])] =
              name_at(need.subspan(offsetof(Elf64_Vernaux, vna_name)));
        });
      });
    }
  }
  names.erase(VER_NDX_GLOBAL);
  return names;
}

std::vector<DynamicSymbol> read_dynamic_symbols(const ElfFile& elf, const ElfSymbols& table) {
  VersionNames names = read_version_names(elf);
  ByteReader indices(elf.section(".gnu.version").value_or(ElfRegion{}).bytes);
  const std::uint64_t thumb_bit = elf.abi() == Abi::arm32 ? 1 : 0;
  std::vector<DynamicSymbol> symbols(table.size());
  for (std::size_t i = 0; i < table.size(); ++i) {
    symbols[i].version = names[indices.u16() & kVersionIndexMask];
    if (table[i].section != SHN_UNDEF) symbols[i].address = ElfAddress{table[i].value & ~thumb_bit};
  }
  return symbols;
}

}  // namespace

DynamicLinks::DynamicLinks(const ElfFile& elf) {
  const ElfSymbols table(elf, SHT_DYNSYM);
  std::vector<DynamicSymbol> by_index = read_dynamic_symbols(elf, table);
  const RelocationTypes types = kRelocationTypes.at(static_cast<std::size_t>(elf.abi().value()));
  const auto word = [&](ByteReader& reader) { return elf.is_64_bit() ? reader.u64() : reader.u32(); };
  const unsigned type_bits = elf.is_64_bit() ? 32 : 8;

  for (const ElfSection& section : elf.sections()) {
    if ((section.type != SHT_REL && section.type != SHT_RELA) || (section.flags & SHF_ALLOC) == 0) continue;
    for (ByteReader reader(section.stored); !reader.at_end();) {
      const ElfAddress place{word(reader)};
      const std::uint64_t info = word(reader);
      const std::uint64_t addend = section.type == SHT_RELA ? word(reader) : 0;
      const std::uint64_t type = info & ((std::uint64_t{1} << type_bits) - 1);
      const bool is_variable = type == types.pointer && addend == 0;
      if (type != types.indirect && type != types.jump_slot && type != types.global_data && !is_variable) continue;
      ByteReader contents(elf.bytes_at(place));
      const BindingSlot slot{place, word(contents), is_variable};
      if (type == types.indirect) {
        const std::uint64_t resolver = section.type == SHT_RELA ? addend : slot.unbound;
        ifunc_slots.emplace_back(ElfAddress{elf.abi() == Abi::arm32 ? resolver & ~std::uint64_t{1} : resolver}, slot);
      } else if (info >> type_bits < by_index.size()) {
        by_index[info >> type_bits].slots.push_back(slot);
      }
    }
  }
  for (std::size_t i = 1; i < table.size(); ++i) symbols[table.name_of(table[i])].push_back(std::move(by_index[i]));
}

std::span<const DynamicSymbol> DynamicLinks::named(std::string_view name) const {
  const auto found = symbols.find(name);
  return found == symbols.end() ? std::span<const DynamicSymbol>{} : found->second;
}

}  // namespace regprof
