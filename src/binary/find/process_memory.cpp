#include "binary/find/process_memory.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "base/byte_writer.h"
#include "base/os/target_memory.h"
#include "base/text/text.h"
#include "binary/find/live_files.h"
#include "binary/find/proc_maps.h"

namespace regprof {
namespace {

/// The load bias by the ELF header at `header`, if its segments put the file's code where `mapping` has it.
std::optional<std::uint64_t> bias_by_header(const ElfFile& headers, Address header, const MmapRecord& mapping) {
  const std::optional<ElfAddress> linked = headers.address_of(FileOffset{0});
  if (!linked) return std::nullopt;
  const std::uint64_t bias = header.value - linked->value;
  const bool fits = std::ranges::any_of(headers.loadable_segments(), [&](const ElfSegment& segment) {
    return segment.is_code && segment.address.value + bias - segment.in_file.start.value ==
                                  mapping.range.start.value - mapping.offset.value;
  });
  return fits ? std::optional(bias) : std::nullopt;
}

/// glibc's loader adds the bias to the addresses in the dynamic section, in place.
void undo_relocation(const ElfFile& headers, std::uint64_t bias, ByteBuffer& image) {
  const std::optional<ElfRegion> dynamic = headers.segment(PT_DYNAMIC);
  const std::optional<FileOffset> start = dynamic ? headers.offset_of(dynamic->address) : std::nullopt;
  const std::size_t word = headers.is_64_bit() ? 8 : 4;
  const auto read = [&](std::size_t at) {
    return word == 8 ? load<std::uint64_t>(&image[at]) : load<std::uint32_t>(&image[at]);
  };
  for (std::size_t at = start ? start->value : image.size(); at + 2 * word <= image.size() && read(at) != DT_NULL;
       at += 2 * word) {
    const ElfAddress linked{read(at + word) - bias};
    if (read(at + word) < bias || !headers.offset_of(linked)) continue;
    ByteWriter out(image);
    word == 8 ? out.overwrite(at + word, linked.value)
              : out.overwrite(at + word, static_cast<std::uint32_t>(linked.value));
  }
}

template <class Header>
void drop_section_headers(ByteBuffer& image) {
  ByteWriter out(image);
  out.overwrite(offsetof(Header, e_shoff), decltype(Header::e_shoff){0});
  out.overwrite(offsetof(Header, e_shnum), std::uint32_t{0});  // and e_shstrndx
}

/// Another library can have taken its place since the record was written.
bool is_still_mapped(const MmapRecord& mapping) {
  const std::string maps = read_file(live_task_folder(mapping.pid) + "/maps").value_or("");
  return std::ranges::any_of(split(maps, '\n'), [&](std::string_view line) {
    const std::optional<MmapRecord> now = parse_maps_line(line);
    return now && now->range.contains(mapping.range.start) && (mapping.inode == 0 || now->inode == mapping.inode);
  });
}

std::unique_ptr<ElfFile> headers_at(std::uint32_t pid, Address address) {
  ByteBuffer page(4096);
  if (!ProcessMemory(pid).read(address, page) || !text_of(page).starts_with(ELFMAG)) return nullptr;
  // The section headers are not loaded.
  page[EI_CLASS] == std::byte{ELFCLASS64} ? drop_section_headers<Elf64_Ehdr>(page)
                                          : drop_section_headers<Elf32_Ehdr>(page);
  return ElfFile::from_image(std::move(page), {});
}

std::unique_ptr<ElfFile> read_segments(const ElfFile& headers, std::uint64_t bias, const MmapRecord& mapping) {
  constexpr std::uint64_t kLargestImage = std::uint64_t{256} << 20;
  ByteBuffer image;
  std::uint64_t total = 0;
  for (const ElfSegment& segment : headers.loadable_segments()) {
    if (segment.in_file.end < segment.in_file.start || segment.in_file.end.value > kLargestImage) return nullptr;
    // The sizes are the target's word, so the memory must be there before room is made for it.
    total += segment.in_file.size();
    std::array<std::byte, 1> last{};
    const Address end{segment.address.value + bias + segment.in_file.size()};
    if (total > kLargestImage || (segment.in_file.size() != 0 && !ProcessMemory(mapping.pid).read(end - 1, last)))
      return nullptr;
    image.resize(std::max<std::size_t>(image.size(), segment.in_file.end.value));
    const auto part = std::span(image).subspan(segment.in_file.start.value, segment.in_file.size());
    if (!ProcessMemory(mapping.pid).read({segment.address.value + bias}, part)) return nullptr;
  }
  if (image.size() < sizeof(Elf64_Ehdr)) return nullptr;
  headers.is_64_bit() ? drop_section_headers<Elf64_Ehdr>(image) : drop_section_headers<Elf32_Ehdr>(image);
  undo_relocation(headers, bias, image);
  return ElfFile::from_image(std::move(image), std::string(mapping.path));
}

}  // namespace

std::optional<bool> holds_copy_of(std::uint32_t pid, Range<Address> range, const ElfFile& elf, FileOffset offset) {
  // Breakpoints and the program's own patches change a few bytes, so most of the places must agree, but not all.
  constexpr std::uint64_t kPlaces = 16;
  std::array<std::byte, 32> copy{};
  const std::uint64_t size = std::min(range.size(), elf.bytes().size() - std::min(elf.bytes().size(), offset.value));
  if (size < copy.size()) return false;
  std::uint64_t agreeing = 0;
  std::uint64_t differing = 0;
  for (std::uint64_t place = 0; place < kPlaces; ++place) {
    const std::uint64_t at = (size - copy.size()) / kPlaces * place;
    if (!ProcessMemory(pid).read(range.start + at, copy)) return std::nullopt;
    const Bytes original = elf.bytes().subspan(offset.value + at, copy.size());
    // Padding would also agree with memory that was never written.
    const bool is_padding = std::ranges::all_of(original, [](std::byte byte) { return byte == std::byte{0}; });
    if (!std::ranges::equal(copy, original)) {
      ++differing;
    } else if (!is_padding) {
      ++agreeing;
    }
  }
  return agreeing > 3 * differing;
}

std::unique_ptr<ElfFile> elf_from_memory(const MmapRecord& mapping) {
  // The header lies as far below the code as in the file, or one page more, of a size that the linker chose.
  for (const std::uint64_t gap : {0U, 4U << 10, 16U << 10, 64U << 10, 2U << 20}) {
    const Address header = mapping.range.start - mapping.offset.value - gap;
    const std::unique_ptr<ElfFile> headers = headers_at(mapping.pid, header);
    const std::optional<std::uint64_t> bias = headers ? bias_by_header(*headers, header, mapping) : std::nullopt;
    if (!bias) continue;
    std::unique_ptr<ElfFile> elf = read_segments(*headers, *bias, mapping);
    const bool is_same_build = elf && (mapping.build_id.empty() || elf->build_id() == mapping.build_id);
    return is_same_build && is_still_mapped(mapping) ? std::move(elf) : nullptr;
  }
  return nullptr;
}

}  // namespace regprof
