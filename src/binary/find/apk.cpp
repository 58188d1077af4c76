#include "binary/find/apk.h"

#include "base/byte_reader.h"
#include "base/os/mapped_file.h"
#include "binary/find/embedded_elf.h"

namespace regprof {
namespace {

/// Through the zip format's central directory, which the record at the archive's end points to.
Bytes find_stored_zip_entry(Bytes archive, std::string_view wanted) {
  const std::size_t end_record = text_of(archive).rfind("PK\5\6");
  ByteReader reader(archive, std::endian::little);
  reader.seek(end_record);
  reader.skip(16);
  reader.seek(reader.u32());
  while (text_of(reader.bytes(4)) == "PK\1\2") {
    reader.skip(6);
    const bool is_stored = reader.u16() == 0;
    reader.skip(12);
    const std::uint32_t size = reader.u32();
    const std::uint16_t name_size = reader.u16();
    const std::uint64_t extra_size = reader.u16();
    const std::uint64_t comment_size = reader.u16();
    reader.skip(8);
    const std::uint64_t local_header = reader.u32();
    const std::string_view name = text_of(reader.bytes(name_size));
    reader.skip(extra_size + comment_size);
    if (name != wanted || !is_stored) continue;

    // The local header has its own name and extra field, which is where the padding to a page goes.
    reader.seek(local_header + 26);
    const std::uint64_t local_name_size = reader.u16();
    reader.skip(local_name_size + reader.u16());
    return reader.bytes(size);
  }
  return {};
}

}  // namespace

std::unique_ptr<ElfFile> open_possibly_in_apk(const std::string& path, const std::string& root) {
  std::unique_ptr<ElfFile> elf = ElfFile::open(path, root);
  if (const EmbeddedPath embedded = split_embedded_path(path); !elf && embedded.start != 0) {
    return ElfFile::open(open_regular_file(std::string(embedded.file), root), path, embedded.start);
  }
  const std::size_t mark = path.find("!/");
  if (elf || mark == std::string::npos) return elf;
  const std::optional<MappedFile> archive = MappedFile::map(open_regular_file(path.substr(0, mark), root).get());
  const Bytes entry = archive ? find_stored_zip_entry(archive->bytes(), path.substr(mark + 2)) : Bytes{};
  return ElfFile::from_image({entry.begin(), entry.end()}, path);
}

}  // namespace regprof
