#include "unwind/cfi/entries.h"

#include <dwarf.h>

namespace regprof::unwind {
namespace {

constexpr std::uint8_t kEncodingFormatBits = 0x0f;
constexpr std::uint8_t kEncodingBaseBits = 0x70;

/// Letters in a CIE's augmentation, and bytes in its whole entry. Each FDE reads its CIE again.
constexpr std::size_t kAugmentationLetters = 16;
constexpr std::size_t kCieBytes = 4096;

struct CfiEntry {
  /// None in a CIE.
  std::optional<std::uint64_t> cie_offset;
  Bytes body;
  std::uint64_t next_offset;
};

std::optional<CfiEntry> read_entry(const CfiSection& section, std::uint64_t offset) {
  ByteReader reader(section.region.bytes, std::endian::little);
  reader.seek(offset);
  std::uint64_t length = reader.u32();
  const bool is_64_bit = length == UINT32_MAX;
  if (is_64_bit) length = reader.u64();
  const std::uint64_t id_offset = reader.offset();
  ByteReader body(reader.bytes(length), std::endian::little);
  if (!reader.ok()) return std::nullopt;

  std::optional<std::uint64_t> cie_offset;
  if (section.format == CfiFormat::eh_frame) {
    if (const std::uint32_t distance = body.u32(); distance != 0) cie_offset = id_offset - distance;
  } else if (const std::uint64_t id = is_64_bit ? body.u64() : body.u32();
             id != (is_64_bit ? UINT64_MAX : UINT32_MAX)) {
    cie_offset = id;
  }
  return CfiEntry{cie_offset, body.rest(), reader.offset()};
}

std::uint64_t read_encoded_number(ByteReader& reader, std::uint8_t encoding, const AbiInfo& abi) {
  switch (encoding & kEncodingFormatBits) {
    case DW_EH_PE_absptr: return abi.pointer_bytes == 8 ? reader.u64() : reader.u32();
    case DW_EH_PE_uleb128: return reader.uleb128();
    case DW_EH_PE_udata2: return reader.u16();
    case DW_EH_PE_udata4: return reader.u32();
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8: return reader.u64();
    case DW_EH_PE_sleb128: return static_cast<std::uint64_t>(reader.sleb128());
    case DW_EH_PE_sdata2: return static_cast<std::uint64_t>(reader.read<std::int16_t>());
    case DW_EH_PE_sdata4: return static_cast<std::uint64_t>(reader.read<std::int32_t>());
    default: reader.fail(); return 0;
  }
}

bool read_augmentation(std::string_view letters, ByteReader data, const AbiInfo& abi, Cie& cie) {
  for (const char letter : letters) {
    switch (letter) {
      case 'R': cie.address_encoding = data.u8(); break;
      case 'S': cie.is_signal_frame = true; break;
      case 'L': data.skip(1); break;
      case 'P': read_encoded_number(data, data.u8(), abi); break;
      case 'B':  // arm64's second pointer-authentication key
      case 'G':  // arm64's tagged stack frames
        break;
      default: return false;
    }
  }
  return data.ok();
}

std::optional<Cie> parse_cie(const CfiSection& section, std::uint64_t offset) {
  const std::optional<CfiEntry> entry = read_entry(section, offset);
  if (!entry || entry->cie_offset || entry->body.size() > kCieBytes) return std::nullopt;
  ByteReader reader(entry->body, std::endian::little);
  const std::uint8_t version = reader.u8();
  const std::string_view augmentation = reader.c_string();
  if ((version != 1 && version != 3 && version != 4) || augmentation.size() > kAugmentationLetters) return std::nullopt;
  if (version == 4 && (reader.u8() != section.abi->pointer_bytes || reader.u8() != 0)) return std::nullopt;

  Cie cie;
  cie.code_alignment = reader.uleb128();
  cie.data_alignment = reader.sleb128();
  cie.return_address_column = version == 1 ? reader.u8() : reader.uleb128();
  cie.has_augmentation_data = augmentation.starts_with('z');
  const ByteReader data(cie.has_augmentation_data ? reader.bytes(reader.uleb128()) : Bytes{}, std::endian::little);
  if (!read_augmentation(augmentation.substr(cie.has_augmentation_data ? 1 : 0), data, *section.abi, cie)) {
    return std::nullopt;
  }
  cie.instructions = reader.rest();
  return reader.ok() ? std::optional(cie) : std::nullopt;
}

}  // namespace

ElfAddress read_encoded(ByteReader& reader, std::uint8_t encoding, const ElfRegion& region, const AbiInfo& abi) {
  if (reader.at_end() || (encoding & DW_EH_PE_indirect) != 0) {
    reader.fail();
    return {};
  }
  const ElfAddress field = region.address + static_cast<std::uint64_t>(reader.rest().data() - region.bytes.data());
  std::uint64_t value = read_encoded_number(reader, encoding, abi);
  switch (encoding & kEncodingBaseBits) {
    case DW_EH_PE_absptr: break;
    case DW_EH_PE_pcrel: value += field.value; break;
    case DW_EH_PE_datarel: value += region.address.value; break;
    default: reader.fail();
  }
  return {value & abi.pointer_mask()};
}

std::optional<Fde> parse_fde(const CfiSection& section, std::uint64_t offset) {
  const std::optional<CfiEntry> entry = read_entry(section, offset);
  if (!entry || !entry->cie_offset) return std::nullopt;
  const std::optional<Cie> cie = parse_cie(section, *entry->cie_offset);
  if (!cie) return std::nullopt;

  ByteReader reader(entry->body, std::endian::little);
  ElfAddress start = read_encoded(reader, cie->address_encoding, section.region, *section.abi);
  if (section.abi->abi == Abi::arm32) start.value &= ~std::uint64_t{1};
  const std::uint64_t size = read_encoded_number(reader, cie->address_encoding, *section.abi);
  if (cie->has_augmentation_data) reader.skip(reader.uleb128());
  if (!reader.ok() || size > UINT32_MAX || start + size < start) return std::nullopt;
  return Fde{*cie, {start, start + size}, reader.rest()};
}

std::vector<FdeLocation> list_fdes(const CfiSection& section) {
  std::vector<FdeLocation> locations;
  std::uint64_t offset = 0;
  while (const std::optional<CfiEntry> entry = read_entry(section, offset)) {
    // Linkers move the FDE of a function that they drop to address 0.
    const std::optional<Fde> fde = parse_fde(section, offset);
    if (fde && fde->range.size() != 0 && fde->range.start.value != 0) locations.push_back({fde->range.start, offset});
    offset = entry->next_offset;
  }
  std::ranges::sort(locations, {}, &FdeLocation::start);
  return locations;
}

}  // namespace regprof::unwind
