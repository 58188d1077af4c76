#include "binary/go_functions.h"

#include "base/bounds.h"
#include "base/byte_reader.h"
#include "binary/elf_file.h"

namespace regprof {

std::vector<Symbol> read_go_functions(const ElfFile& elf) {
  constexpr std::uint32_t kGo118 = 0xfffffff0;
  constexpr std::uint32_t kGo120 = 0xfffffff1;
  std::optional<ElfRegion> table = elf.section(".gopclntab");
  if (!table) table = elf.section(".data.rel.ro.gopclntab");
  if (!table) return {};

  ByteReader reader(table->bytes, elf.byte_order());
  const auto word = [&] { return elf.is_64_bit() ? reader.u64() : reader.u32(); };
  const std::uint32_t magic = reader.u32();
  reader.skip(4);  // padding, and the sizes of an instruction and a pointer
  const std::uint64_t count = word();
  word();  // source files
  const ElfAddress text{word()};
  const std::uint64_t names = word();
  for (int other_table = 0; other_table < 3; ++other_table) word();
  const std::uint64_t functions = word();
  // A position-independent program can leave the address of its text to a relocation.
  if ((magic != kGo118 && magic != kGo120) || text.value == 0 || !elf.is_code(text)) return {};

  // Pairs of a start and the offset of a description, and after them the end of the last function.
  std::vector<Symbol> symbols;
  for (std::uint64_t i = 0; i < count && reader.ok(); ++i) {
    reader.seek(functions + 8 * i);
    const ElfAddress start = text + reader.u32();
    const std::uint32_t description = reader.u32();
    const ElfAddress end = text + reader.u32();
    reader.seek(functions + description + 4);
    reader.seek(names + reader.u32());
    const std::string_view rest = text_of(reader.rest()).substr(0, limits::kNameBytes);
    const std::string_view name = rest.substr(0, rest.find('\0'));
    if (!name.empty()) symbols.push_back({.name = name, .range = {start, end}});
  }
  return symbols;
}

}  // namespace regprof
