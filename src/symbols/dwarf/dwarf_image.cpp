#include "symbols/dwarf/dwarf_image.h"

#include <dwarf.h>

#include <array>

#include "base/byte_writer.h"

namespace regprof {
namespace {

/// An ELF file whose sections have these names, from index 2 on, and placeholders for contents.
ByteBuffer placeholder_elf(std::span<const DwarfSection> sections, std::endian order) {
  const auto count = static_cast<std::uint16_t>(sections.size() + 2);
  std::string names(1, '\0');
  for (const DwarfSection& section : sections) names.append(section.name).push_back('\0');
  const std::size_t names_offset = sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Shdr);

  ByteBuffer image;
  ByteWriter writer(image, order);
  writer.zeros(names_offset);
  writer.bytes(bytes_of(names));
  std::memcpy(image.data(), ELFMAG, SELFMAG);
  writer.overwrite<std::uint8_t>(EI_CLASS, ELFCLASS64);
  writer.overwrite<std::uint8_t>(EI_DATA, order == std::endian::big ? ELFDATA2MSB : ELFDATA2LSB);
  writer.overwrite<std::uint8_t>(EI_VERSION, EV_CURRENT);
  writer.overwrite<Elf64_Off>(offsetof(Elf64_Ehdr, e_shoff), sizeof(Elf64_Ehdr));
  writer.overwrite<Elf64_Half>(offsetof(Elf64_Ehdr, e_shentsize), sizeof(Elf64_Shdr));
  writer.overwrite<Elf64_Half>(offsetof(Elf64_Ehdr, e_shnum), count);
  writer.overwrite<Elf64_Half>(offsetof(Elf64_Ehdr, e_shstrndx), 1);

  std::size_t name = 0;
  for (std::size_t index = 1; index < count; ++index) {
    const std::size_t header = sizeof(Elf64_Ehdr) + index * sizeof(Elf64_Shdr);
    writer.overwrite(header + offsetof(Elf64_Shdr, sh_name), static_cast<Elf64_Word>(name));
    writer.overwrite<Elf64_Word>(header + offsetof(Elf64_Shdr, sh_type), index == 1 ? SHT_STRTAB : SHT_PROGBITS);
    writer.overwrite<Elf64_Off>(header + offsetof(Elf64_Shdr, sh_offset), names_offset);
    writer.overwrite<Elf64_Xword>(header + offsetof(Elf64_Shdr, sh_size), names.size());
    name = names.find('\0', name) + 1;
  }
  return image;
}

std::vector<DwarfSection> sections_for(const ElfFile& elf, DwarfContents contents) {
  std::vector<DwarfSection> sections;
  for (const std::string_view name :
       {".debug_info", ".debug_abbrev", ".debug_aranges", ".debug_addr", ".debug_line", ".debug_line_str", ".debug_str",
        ".debug_str_offsets", ".debug_ranges", ".debug_rnglists"}) {
    sections.push_back({name, section_bytes(elf, name)});
  }
  for (const std::string_view name : {".debug_loc", ".debug_loclists", ".debug_types"}) {
    if (contents == DwarfContents::data) sections.push_back({name, section_bytes(elf, name)});
  }
  // libdw refuses a file with only .debug_str, which dwz's supplementary file can be, so add an empty .debug_frame.
  static constexpr std::array<std::byte, 4> kNoFrames{};
  sections.push_back({".debug_frame", kNoFrames});
  return sections;
}

}  // namespace

DwarfImage::DwarfImage(std::span<const DwarfSection> sections, std::endian order)
    : headers_(placeholder_elf(sections, order)) {
  elf_.reset(elf_memory(reinterpret_cast<char*>(headers_.data()), headers_.size()));
  for (std::size_t i = 0; i < sections.size(); ++i) {
    Bytes bytes = sections[i].bytes;
    // libdw trusts the last string to be terminated.
    if (sections[i].name.ends_with("_str")) bytes = bytes.first(text_of(bytes).rfind('\0') + 1);
    Elf_Scn* section = elf_getscn(elf_.get(), i + 2);
    // Some versions of libdw read a section by elf_rawdata, and others by elf_getdata.
    for (Elf_Data* data : {elf_rawdata(section, nullptr), elf_getdata(section, nullptr)}) {
      if (data == nullptr) return;
      data->d_buf = const_cast<std::byte*>(bytes.data());
      data->d_size = bytes.size();
    }
  }
  dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
}

DwarfImage::DwarfImage(const ElfFile& elf, DwarfContents contents)
    : DwarfImage(sections_for(elf, contents), elf.byte_order()) {}

Bytes section_bytes(const ElfFile& elf, std::string_view name) { return elf.section(name).value_or(ElfRegion{}).bytes; }

bool step_to_origin(Dwarf_Die& die) {
  Dwarf_Attribute reference;
  if (dwarf_attr(&die, DW_AT_abstract_origin, &reference) == nullptr &&
      dwarf_attr(&die, DW_AT_specification, &reference) == nullptr) {
    return false;
  }
  // libdw 0.188 resolves DW_FORM_ref_sup in the main file instead of the supplementary one. DW_FORM_GNU_ref_alt means
  // the same, and works.
  if (reference.form == DW_FORM_ref_sup4 || reference.form == DW_FORM_ref_sup8) reference.form = DW_FORM_GNU_ref_alt;
  Dwarf_Die origin;
  if (dwarf_formref_die(&reference, &origin) == nullptr) return false;
  die = origin;
  return true;
}

std::optional<std::uint64_t> number_attribute(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) != 0) return std::nullopt;
  return value;
}

Dwarf_Attribute location_attribute(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute{};
  if (dwarf_attr(&die, name, &attribute) == nullptr) return {};
  // Go writes a block where DWARF 4 wants an expression, which libdw refuses. A short one has the same bytes.
  Dwarf_Block block;
  if (attribute.form == DW_FORM_block1 && dwarf_formblock(&attribute, &block) == 0 && block.length < 0x80)
    attribute.form = DW_FORM_exprloc;
  return attribute;
}

std::string_view text_attribute(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  for (int step = 0; step < limits::kDwarfReferences; ++step) {
    if (const char* text = dwarf_formstring(dwarf_attr(&die, name, &attribute))) return text;
    if (!step_to_origin(die)) break;
  }
  return {};
}

}  // namespace regprof
