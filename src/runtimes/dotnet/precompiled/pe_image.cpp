#include "runtimes/dotnet/precompiled/pe_image.h"

#include "base/byte_reader.h"

namespace regprof::dotnet {

std::optional<PeImage> PeImage::parse(Bytes bytes) {
  constexpr std::size_t kPeHeaderOffset = 0x3c;
  constexpr std::uint32_t kPeSignature = 0x4550;
  constexpr std::uint16_t kPe32Plus = 0x20b;
  constexpr std::size_t kMostSections = 96;
  constexpr std::size_t kClrHeaderDirectory = 112 + 8 * 14;
  if (!text_of(bytes).starts_with("MZ")) return std::nullopt;
  ByteReader in(bytes, std::endian::little);
  in.seek(kPeHeaderOffset);
  in.seek(in.u32());
  if (in.u32() != kPeSignature) return std::nullopt;
  in.skip(2);  // Machine
  const std::size_t section_count = in.u16();
  in.skip(12);  // TimeDateStamp and the COFF symbols
  const std::size_t optional_header_size = in.u16();
  in.skip(2);  // Characteristics
  const Bytes optional_header = in.bytes(optional_header_size);
  if (ByteReader(optional_header, std::endian::little).u16() != kPe32Plus || section_count > kMostSections)
    return std::nullopt;

  PeImage image;
  for (std::size_t index = 0; index < section_count; ++index) {
    in.skip(12);  // Name, VirtualSize
    const std::uint32_t rva = in.u32();
    const std::uint32_t size = in.u32();
    const std::uint32_t offset = in.u32();
    in.skip(16);
    if (!in.ok() || offset > bytes.size() || size > bytes.size() - offset) return std::nullopt;
    image.sections_.push_back({rva, offset, bytes.subspan(offset, size)});
  }
  image.clr_header_ = image.directory(optional_header, kClrHeaderDirectory);
  return image;
}

Bytes PeImage::at(std::uint32_t rva) const {
  for (const Section& section : sections_) {
    if (rva >= section.rva && rva - section.rva < section.bytes.size()) return section.bytes.subspan(rva - section.rva);
  }
  return {};
}

Bytes PeImage::directory(Bytes table, std::size_t offset) const {
  ByteReader in(table, std::endian::little);
  in.seek(offset);
  const Bytes rest = at(in.u32());
  const std::uint32_t size = in.u32();
  return size <= rest.size() ? rest.first(size) : Bytes{};
}

std::optional<std::uint32_t> PeImage::rva_of(std::uint64_t file_offset) const {
  for (const Section& section : sections_) {
    const std::uint64_t into = file_offset - section.file_offset;
    if (into < section.bytes.size()) return section.rva + static_cast<std::uint32_t>(into);
  }
  return std::nullopt;
}

Bytes PeImage::metadata() const {
  constexpr std::size_t kMetaData = 8;
  return directory(clr_header_, kMetaData);
}

Bytes PeImage::ready_to_run_header() const {
  constexpr std::size_t kManagedNativeHeader = 64;
  return directory(clr_header_, kManagedNativeHeader);
}

}  // namespace regprof::dotnet
