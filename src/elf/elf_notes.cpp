#include "elf/elf_notes.h"

#include <elf.h>

#include "base/byte_reader.h"

namespace regprof {

Bytes find_build_id_note(Bytes notes, std::endian order, std::size_t alignment) {
  ByteReader reader(notes, order);
  const auto align = [&] { reader.skip((alignment - reader.offset() % alignment) % alignment); };
  while (!reader.at_end()) {
    const std::uint32_t name_size = reader.u32();
    const std::uint32_t size = reader.u32();
    const std::uint32_t type = reader.u32();
    const std::string_view name = reader.padded_string(name_size);
    align();
    const Bytes contents = reader.bytes(size);
    if (type == NT_GNU_BUILD_ID && name == "GNU") return contents;
    align();
  }
  return {};
}

}  // namespace regprof
