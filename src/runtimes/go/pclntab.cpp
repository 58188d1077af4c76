#include "runtimes/go/pclntab.h"

#include <elf.h>

#include <utility>

#include "base/bounds.h"
#include "base/byte_reader.h"

namespace regprof::go {
namespace {

Bytes bytes_from(Bytes bytes, std::uint64_t offset) { return offset <= bytes.size() ? bytes.subspan(offset) : Bytes{}; }

/// Some linkers leave a zero in a word of a position-independent file, and its value only in the relocation.
std::uint64_t relocated_word(const ElfFile& elf, ElfAddress word) {
  const std::optional<ElfRegion> section = elf.section(".rela.dyn") ? elf.section(".rela.dyn") : elf.section(".rela");
  if (!section || !elf.is_64_bit()) return 0;
  for (ByteReader in(section->bytes, elf.byte_order()); in.remaining() >= sizeof(Elf64_Rela);) {
    const ElfAddress place{in.u64()};
    const std::uint64_t symbol = ELF64_R_SYM(in.u64());
    const std::uint64_t addend = in.u64();
    if (place == word && symbol == 0) return addend;
  }
  return 0;
}

/// The address that is stored at `offset` in `region`. Zero if it is not known.
ElfAddress address_at(const ElfFile& elf, ElfRegion region, std::uint64_t offset) {
  ByteReader in(bytes_from(region.bytes, offset), elf.byte_order());
  const std::uint64_t stored = elf.is_64_bit() ? in.u64() : in.u32();
  return {stored != 0 ? stored : relocated_word(elf, region.address + offset)};
}

/// From Go 1.26 on, only `moduledata.text` says where Go's code starts. Before it come the table's address, six slices
/// and three addresses.
ElfAddress text_start_in_moduledata(const ElfFile& elf, ElfAddress table) {
  constexpr std::uint64_t kTextWord = 1 + 6 * 3 + 3;
  const std::optional<ElfRegion> moduledata = elf.section(".go.module");
  if (!moduledata || address_at(elf, *moduledata, 0) != table) return {};
  return address_at(elf, *moduledata, kTextWord * (elf.is_64_bit() ? 8 : 4));
}

/// Reads the first eight bytes of a table, and returns the size of the smallest instruction. Zero if it is no table.
std::uint8_t read_signature(ByteReader& in, const ElfFile& elf) {
  constexpr std::uint32_t kGo118 = 0xfffffff0;
  constexpr std::uint32_t kGo120 = 0xfffffff1;
  const std::uint32_t magic = in.u32();
  if ((magic != kGo118 && magic != kGo120) || in.u16() != 0) return 0;
  const std::uint8_t instruction_bytes = in.u8();
  return in.u8() == (elf.is_64_bit() ? 8 : 4) ? instruction_bytes : 0;
}

}  // namespace

std::optional<Pclntab> Pclntab::of(const ElfFile& elf) {
  for (const std::string_view name : {".gopclntab", ".data.rel.ro.gopclntab"}) {
    if (const std::optional<ElfRegion> section = elf.section(name)) return read(*section, elf);
  }
  // The system's linker merges it into this section of a position-independent file.
  const std::optional<ElfRegion> merged = elf.section(".go.buildinfo") ? elf.section(".data.rel.ro") : std::nullopt;
  // Each try can read all relocations.
  int tries_left = 8;
  for (std::size_t offset = 0; merged && offset < merged->bytes.size() && tries_left > 0; offset += 4) {
    if (ByteReader in(merged->bytes.subspan(offset), elf.byte_order()); read_signature(in, elf) == 0) continue;
    --tries_left;
    if (auto table = read({merged->address + offset, merged->bytes.subspan(offset)}, elf)) return table;
  }
  return std::nullopt;
}

std::optional<Pclntab> Pclntab::read(ElfRegion region, const ElfFile& elf) {
  ByteReader in(region.bytes, elf.byte_order());
  Pclntab table;
  table.order_ = elf.byte_order();
  table.instruction_bytes_ = read_signature(in, elf);
  if (table.instruction_bytes_ == 0) return std::nullopt;

  const auto word = [&] { return elf.is_64_bit() ? in.u64() : in.u32(); };
  table.count_ = word();
  word();  // source files
  table.text_ = address_at(elf, region, in.offset());
  word();
  if (table.text_.value == 0) table.text_ = text_start_in_moduledata(elf, region.address);
  table.names_ = bytes_from(region.bytes, word());
  word();  // compilation units
  word();  // file names
  table.runs_ = bytes_from(region.bytes, word());
  table.functions_ = bytes_from(region.bytes, word());
  const bool fits = in.ok() && table.count_ < table.functions_.size() / 8;
  return fits && table.text_.value != 0 && elf.is_code(table.text_) ? std::optional(table) : std::nullopt;
}

ElfAddress Pclntab::start_of(std::uint64_t index) const {
  return text_ + load<std::uint32_t>(functions_.data() + 8 * index, order_);
}

std::optional<Pclntab::Function> Pclntab::function_at(ElfAddress address) const {
  if (address < start_of(0) || address >= start_of(count_)) return std::nullopt;
  std::uint64_t index = 0;
  for (std::uint64_t end = count_; end - index > 1;) {
    const std::uint64_t middle = index + (end - index) / 2;
    (start_of(middle) <= address ? index : end) = middle;
  }
  return function(index);
}

std::optional<Pclntab::Function> Pclntab::function(std::uint64_t index) const {
  ByteReader in(functions_, order_);
  in.seek(8 * index + 4);
  in.seek(in.u32());
  in.u32();  // its start again
  const std::string_view name = text_of(bytes_from(names_, in.u32())).substr(0, limits::kNameBytes);
  in.skip(8);  // the size of its arguments, and where it resumes after a panic
  const std::uint32_t frame_sizes = in.u32();
  if (!in.ok()) return std::nullopt;
  return Function{.range = {start_of(index), start_of(index + 1)},
                  .name = name.substr(0, name.find('\0')),
                  .frame_sizes = frame_sizes != 0 ? bytes_from(runs_, frame_sizes) : Bytes{}};
}

std::optional<std::int32_t> Pclntab::frame_bytes(const Function& function, ElfAddress address) const {
  // Each run is a change of the size, with its sign in the lowest bit, and a length. No change ends the list.
  ByteReader in(function.frame_sizes);
  std::int64_t bytes = -1;
  for (ElfAddress end = function.range.start; end <= address;) {
    const auto change = static_cast<std::uint32_t>(in.uleb128());
    bytes += (change & 1) != 0 ? -std::int64_t{change / 2} - 1 : std::int64_t{change / 2};
    end = end + in.uleb128() * instruction_bytes_;
    if (change == 0 || !in.ok() || !std::in_range<std::int32_t>(bytes)) return std::nullopt;
  }
  return bytes < 0 ? std::nullopt : std::optional(static_cast<std::int32_t>(bytes));
}

}  // namespace regprof::go
