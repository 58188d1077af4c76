#include "unwind/cfi/cfi_table.h"

#include <dwarf.h>
#include <elf.h>

namespace regprof::unwind {
namespace {

constexpr std::size_t kSearchEntryBytes = 8;

struct EhFrameHeader {
  ElfAddress eh_frame;
  /// Empty unless it is in the one encoding that linkers use.
  Bytes search_table;
};

std::optional<EhFrameHeader> parse_header(const ElfRegion& region, const AbiInfo& abi) {
  ByteReader reader(region.bytes, std::endian::little);
  const std::uint8_t version = reader.u8();
  const std::uint8_t pointer_encoding = reader.u8();
  const std::uint8_t count_encoding = reader.u8();
  const std::uint8_t table_encoding = reader.u8();
  EhFrameHeader header{.eh_frame = read_encoded(reader, pointer_encoding, region, abi)};
  if (!reader.ok() || version != 1) return std::nullopt;
  if (count_encoding == DW_EH_PE_udata4 && table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
    header.search_table = reader.bytes(reader.u32() * kSearchEntryBytes);
  }
  return header;
}

}  // namespace

std::optional<CfiTable> CfiTable::eh_frame(const ElfFile& elf, const AbiInfo& abi) {
  const std::optional<ElfRegion> header_region = elf.segment(PT_GNU_EH_FRAME);
  std::optional<ElfRegion> region = elf.section(".eh_frame");
  if (!region && header_region) {
    if (const auto header = parse_header(*header_region, abi))
      region = {header->eh_frame, elf.bytes_at(header->eh_frame)};
  }
  if (!region) return std::nullopt;
  return CfiTable({*region, CfiFormat::eh_frame, &abi}, header_region);
}

std::optional<CfiTable> CfiTable::debug_frame(const ElfFile& elf, const AbiInfo& abi) {
  const std::optional<ElfRegion> region = elf.section(".debug_frame");
  if (!region) return std::nullopt;
  return CfiTable({*region, CfiFormat::debug_frame, &abi});
}

CfiTable::CfiTable(const CfiSection& section, const std::optional<ElfRegion>& header) : section_(section) {
  if (header) {
    if (const auto parsed = parse_header(*header, *section.abi))
      search_table_ = {header->address, parsed->search_table};
  }
  if (search_table_.bytes.empty()) listed_ = list_fdes(section);
  index_ = AddressIndex(static_cast<std::uint32_t>(listed_.size() + search_table_.bytes.size() / kSearchEntryBytes),
                        [this](std::size_t index) { return location(index).start.value; });
}

FdeLocation CfiTable::location(std::size_t index) const {
  if (search_table_.bytes.empty()) return listed_[index];
  const auto field = [&](std::size_t offset) {
    const std::byte* at = search_table_.bytes.data() + index * kSearchEntryBytes + offset;
    return search_table_.address + static_cast<std::uint64_t>(load<std::int32_t>(at, std::endian::little));
  };
  return {field(0), field(4) - section_.region.address};
}

std::optional<std::uint64_t> CfiTable::fde_offset(ElfAddress address) const {
  const std::size_t low =
      index_.count_up_to(address.value, [this](std::size_t index) { return location(index).start.value; });
  if (low == 0) return std::nullopt;
  // A function without instructions shares its address with the next one, and linkers sort the two either way.
  const FdeLocation last = location(low - 1);
  if (low >= 2 && location(low - 2).start == last.start) {
    const std::optional<Fde> fde = parse_fde(section_, last.offset);
    if (!fde || fde->range.size() == 0) return location(low - 2).offset;
  }
  return last.offset;
}

std::optional<Range<ElfAddress>> CfiTable::function_range(ElfAddress address) const {
  const std::optional<std::uint64_t> offset = fde_offset(address);
  if (!offset) return std::nullopt;
  if (const auto compiled = compiled_.find(*offset); compiled != compiled_.end()) {
    return compiled->second.range.contains(address) ? std::optional(compiled->second.range) : std::nullopt;
  }
  const std::optional<Fde> fde = parse_fde(section_, *offset);
  return fde && fde->range.contains(address) ? std::optional(fde->range) : std::nullopt;
}

std::optional<CfiTable::Match> CfiTable::find(ElfAddress address, StepPool& pool) {
  const std::optional<std::uint64_t> offset = fde_offset(address);
  if (!offset) return std::nullopt;
  compiled_.prefetch(*offset);
  const auto [entry, is_new] = compiled_.try_emplace(*offset);
  CompiledFde& compiled = entry->second;
  if (is_new) {
    if (const std::optional<Fde> fde = parse_fde(section_, *offset)) {
      compiled = {fde->range, compile_fde(section_, *fde, pool)};
    }
  }
  if (!compiled.range.contains(address)) return std::nullopt;
  const Step* step = std::prev(std::ranges::upper_bound(compiled.rows, address, {}, &Row::start))->step;
  return step != nullptr ? std::optional(Match{compiled.range, step}) : std::nullopt;
}

}  // namespace regprof::unwind
