#include "symbols/dwarf/split_units.h"

#include <dwarf.h>

#include <array>

#include "base/byte_reader.h"
#include "binary/find/file_finder.h"

namespace regprof {
namespace {

/// A split unit's share of each section.
struct Contributions {
  explicit Contributions(const ElfFile& elf)
      : info(section_bytes(elf, ".debug_info.dwo")),
        abbreviations(section_bytes(elf, ".debug_abbrev.dwo")),
        strings(section_bytes(elf, ".debug_str.dwo")),
        string_offsets(section_bytes(elf, ".debug_str_offsets.dwo")),
        range_lists(section_bytes(elf, ".debug_rnglists.dwo")) {}

  Bytes info;
  Bytes abbreviations;
  Bytes strings;
  Bytes string_offsets;
  Bytes range_lists;
};

Bytes part_of(Bytes bytes, std::uint64_t offset, std::uint64_t size = UINT64_MAX) {
  return offset <= bytes.size() ? bytes.subspan(offset, std::min(size, bytes.size() - offset)) : Bytes{};
}

std::uint64_t split_unit_id(Dwarf_CU* unit) {
  std::uint64_t id = 0;
  dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
  return id;
}

/// Looks `id` up in .debug_cu_index: a header, a hash table of ids and row numbers, the kind of section in each
/// column, then a table of offsets and one of sizes. GNU's version 2 and DWARF 5 agree on the columns used here.
std::optional<Contributions> find_in_package(const ElfFile& package, std::uint64_t id) {
  constexpr std::uint64_t kHeaderSize = 16;
  ByteReader reader(section_bytes(package, ".debug_cu_index"), package.byte_order());
  const auto u32_at = [&](std::uint64_t table, std::uint64_t index) {
    reader.seek(table + 4 * index);
    return reader.u32();
  };
  const std::uint64_t columns = u32_at(0, 1);
  const std::uint64_t rows = u32_at(0, 2);
  const std::uint64_t slots = u32_at(0, 3);

  std::uint64_t row = 0;
  for (std::uint64_t probe = 0; probe < slots; ++probe) {
    const std::uint64_t slot = (id + probe * ((id >> 32) | 1)) & (slots - 1);
    const std::uint64_t candidate = u32_at(kHeaderSize + 8 * slots, slot);
    reader.seek(kHeaderSize + 8 * slot);
    if (reader.u64() == id) row = candidate;
    if (row != 0 || candidate == 0) break;
  }
  if (row == 0) return std::nullopt;

  Contributions parts(package);
  const std::uint64_t table = kHeaderSize + 12 * slots;
  for (std::uint64_t column = 0; column < columns && reader.ok(); ++column) {
    const std::uint32_t offset = u32_at(table, row * columns + column);
    const std::uint32_t size = u32_at(table, (rows + row) * columns + column);
    switch (u32_at(table, column)) {
      case DW_SECT_INFO: parts.info = part_of(parts.info, offset, size); break;
      case DW_SECT_ABBREV: parts.abbreviations = part_of(parts.abbreviations, offset, size); break;
      case DW_SECT_STR_OFFSETS: parts.string_offsets = part_of(parts.string_offsets, offset, size); break;
      case DW_SECT_RNGLISTS: parts.range_lists = part_of(parts.range_lists, offset, size); break;
      default: break;
    }
  }
  return reader.ok() ? std::optional(parts) : std::nullopt;
}

/// A split unit's .debug_addr, and before DWARF 5 its .debug_ranges, stay in the binary. Slicing them at the skeleton's
/// base offsets lets libdw read the unit as if it were not split.
std::unique_ptr<SplitUnit> open_split_unit(const Contributions& parts, const ElfFile& skeletons, Dwarf_Die skeleton) {
  const std::uint64_t address_base =
      number_attribute(skeleton, DW_AT_addr_base).value_or(number_attribute(skeleton, DW_AT_GNU_addr_base).value_or(0));
  const std::uint64_t ranges_base = number_attribute(skeleton, DW_AT_GNU_ranges_base).value_or(0);
  const std::array<DwarfSection, 7> sections{{
      {".debug_info", parts.info},
      {".debug_abbrev", parts.abbreviations},
      {".debug_str", parts.strings},
      {".debug_str_offsets", parts.string_offsets},
      {".debug_rnglists", parts.range_lists},
      {".debug_addr", part_of(section_bytes(skeletons, ".debug_addr"), address_base)},
      {".debug_ranges", part_of(section_bytes(skeletons, ".debug_ranges"), ranges_base)},
  }};
  auto split = std::make_unique<SplitUnit>();
  split->image = std::make_unique<DwarfImage>(sections, skeletons.byte_order());
  split->order = skeletons.byte_order();
  dwarf_lowpc(&skeleton, &split->base_address);

  Dwarf_CU* unit = nullptr;
  Dwarf_Half version = 0;
  while (dwarf_get_units(split->image->get(), unit, &unit, &version, nullptr, &split->root, nullptr) == 0) {
    if (split_unit_id(unit) != split_unit_id(skeleton.cu)) continue;
    if (version >= 5) split->range_lists = parts.range_lists;
    return split;
  }
  return nullptr;
}

}  // namespace

std::ptrdiff_t SplitUnit::range_list_offset(Dwarf_Die die) const {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (range_lists.empty() || dwarf_formudata(dwarf_attr(&die, DW_AT_ranges, &attribute), &value) != 0) return 0;
  if (dwarf_whatform(&attribute) == DW_FORM_rnglistx) {
    ByteReader reader(range_lists, order);
    const bool is_dwarf64 = reader.u32() == UINT32_MAX;
    const std::uint64_t header_size = is_dwarf64 ? 20 : 12;
    reader.seek(header_size + value * (is_dwarf64 ? 8 : 4));
    value = header_size + (is_dwarf64 ? reader.u64() : reader.u32());
  }
  return value < range_lists.size() ? static_cast<std::ptrdiff_t>(value) : 0;
}

std::string_view SplitUnits::file_name(Dwarf_Die unit) {
  const std::string_view name = text_attribute(unit, DW_AT_dwo_name);
  return name.empty() ? text_attribute(unit, DW_AT_GNU_dwo_name) : name;
}

const ElfFile* SplitUnits::package() {
  if (!package_) package_ = module_.open_companion(std::string(without_deleted_mark(module_.path())) + ".dwp", {});
  return package_->get();
}

std::unique_ptr<SplitUnit> SplitUnits::open(Dwarf_Die skeleton) {
  if (const auto parts =
          package() != nullptr ? find_in_package(*package(), split_unit_id(skeleton.cu)) : std::nullopt) {
    if (auto split = open_split_unit(*parts, skeletons_, skeleton)) return split;
  }

  std::string path(file_name(skeleton));
  const std::string_view folder = text_attribute(skeleton, DW_AT_comp_dir);
  if (!path.starts_with('/') && !folder.empty()) path = std::string(folder) + "/" + path;
  std::unique_ptr<ElfFile> file = module_.open_companion(path, {});
  if (!file) return nullptr;

  Contributions parts(*file);
  std::unique_ptr<SplitUnit> split = open_split_unit(parts, skeletons_, skeleton);
  // With type units, GCC writes many sections of this name, and the unit is in one of the last.
  for (auto section = file->sections().rbegin(); !split && section != file->sections().rend(); ++section) {
    if (section->name != ".debug_info.dwo" || (section->flags & SHF_COMPRESSED) != 0) continue;
    parts.info = section->stored;
    split = open_split_unit(parts, skeletons_, skeleton);
  }
  if (split) split->file = std::move(file);
  return split;
}

}  // namespace regprof
