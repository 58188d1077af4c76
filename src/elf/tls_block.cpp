#include "elf/tls_block.h"

#include <elf.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "elf/elf_symbols.h"

namespace regprof {
namespace {

struct TlsSegment {
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;

  [[nodiscard]] std::uint64_t aligned(std::uint64_t bytes) const {
    return (bytes + alignment - 1) / alignment * alignment;
  }
};

std::optional<TlsSegment> tls_segment(const ElfFile& elf) {
  ByteReader file(elf.bytes(), elf.byte_order());
  const auto word_at = [&](std::uint64_t offset) {
    file.seek(offset);
    return file.u64();
  };
  const std::uint64_t first = word_at(offsetof(Elf64_Ehdr, e_phoff));
  file.seek(offsetof(Elf64_Ehdr, e_phnum));
  for (std::uint64_t index = 0, count = file.u16(); index < count && file.ok(); ++index) {
    const std::uint64_t header = first + index * sizeof(Elf64_Phdr);
    file.seek(header);
    if (file.u32() != PT_TLS) continue;
    return TlsSegment{word_at(header + offsetof(Elf64_Phdr, p_memsz)),
                      std::max<std::uint64_t>(word_at(header + offsetof(Elf64_Phdr, p_align)), 1)};
  }
  return std::nullopt;
}

std::optional<TlsBlock::Model> model_of_relocation(std::uint64_t type) {
  if (type == R_X86_64_TPOFF64 || type == R_AARCH64_TLS_TPREL) return TlsBlock::Model::distance;
  if (type == R_X86_64_DTPMOD64 || type == R_AARCH64_TLS_DTPMOD) return TlsBlock::Model::module;
  if (type == R_X86_64_TLSDESC || type == R_AARCH64_TLSDESC) return TlsBlock::Model::descriptor;
  return std::nullopt;
}

/// Looks for a slot that the dynamic linker fills for one of the library's own variables. One without a symbol is
/// best, since no other module can take it over.
std::optional<TlsBlock> find_tls_slot(const ElfFile& elf) {
  const ElfSymbols symbols(elf, SHT_DYNSYM);
  std::optional<TlsBlock> found;
  for (const std::string_view section : {".rela.dyn", ".rela.plt"}) {
    for (ByteReader entries(elf.section(section).value_or(ElfRegion{}).bytes); !entries.at_end();) {
      const std::uint64_t slot = entries.u64();
      const std::uint64_t info = entries.u64();
      const std::uint64_t addend = entries.u64();
      const std::optional<TlsBlock::Model> model = model_of_relocation(ELF64_R_TYPE(info));
      const ElfSymbol symbol = symbols[ELF64_R_SYM(info)];
      if (!model || (ELF64_R_SYM(info) != 0 && (found || symbol.section == SHN_UNDEF))) continue;
      // A descriptor is a function and then its argument.
      found = {*model, slot + (model == TlsBlock::Model::descriptor ? 8 : 0), symbol.value + addend};
      if (ELF64_R_SYM(info) == 0) return found;
    }
  }
  return found;
}

}  // namespace

std::optional<TlsBlock> find_tls_block(const ElfFile& elf) {
  const bool is_x86 = elf.abi() == Abi::x86_64;
  const std::optional<TlsSegment> segment = is_x86 || elf.abi() == Abi::arm64 ? tls_segment(elf) : std::nullopt;
  if (!segment) return std::nullopt;
  // A program's own variables end at the thread pointer on x86-64, and start two words after it on arm64.
  if (is_program(elf))
    return TlsBlock{.place = is_x86 ? -segment->aligned(segment->size) : segment->aligned(16), .size = segment->size};

  std::optional<TlsBlock> block = find_tls_slot(elf);
  if (!block) return std::nullopt;
  const bool uses_musl =
      text_of(elf.section(".dynstr").value_or(ElfRegion{}).bytes).find(std::string_view("\0libc.musl", 10)) !=
      std::string_view::npos;
  block->size = segment->size;
  block->dtv_offset = is_x86 ? 8 : uses_musl ? -8 : 0;
  // musl's vector has a word for each module, and glibc's has two.
  block->dtv_entry_bytes = uses_musl ? 8 : 16;
  return block;
}

bool is_program(const ElfFile& elf) {
  if (elf.type() == ET_EXEC) return true;
  bool has_library_name = false;
  for (ByteReader entries(elf.segment(PT_DYNAMIC).value_or(ElfRegion{}).bytes, elf.byte_order()); !entries.at_end();) {
    const std::uint64_t tag = elf.is_64_bit() ? entries.u64() : entries.u32();
    const std::uint64_t value = elf.is_64_bit() ? entries.u64() : entries.u32();
    if (tag == DT_FLAGS_1 && (value & DF_1_PIE) != 0) return true;
    has_library_name |= tag == DT_SONAME;
  }
  // libc has an interpreter too, so that it can be run.
  return !has_library_name && elf.segment(PT_INTERP).has_value();
}

}  // namespace regprof
