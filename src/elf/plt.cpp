#include "elf/plt.h"

#include <absl/container/flat_hash_map.h>
#include <elf.h>

#include <array>

#include "base/byte_reader.h"
#include "elf/elf_symbols.h"

namespace regprof {
namespace {

/// The stubs by the address of their GOT slot.
using StubsBySlot = absl::flat_hash_map<std::uint64_t, Range<ElfAddress>>;

/// Code is little-endian on all four ABIs. Zero outside the section.
std::uint32_t code_word(const ElfRegion& plt, std::size_t offset) {
  ByteReader reader(plt.bytes, std::endian::little);
  reader.seek(offset);
  return reader.u32();
}

std::uint64_t sign_extended(std::uint64_t value, unsigned bits) {
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits));
}

/// Where `jmp *slot` starts in the stub at `stub`, after whatever a linker puts before it.
std::optional<std::size_t> x86_jump_offset(const ElfRegion& plt, std::size_t stub) {
  std::size_t at = stub;
  if ((code_word(plt, at) & 0xfeffffff) == 0xfa1e0ff3) at += 4;  // endbr64, endbr32
  if ((code_word(plt, at) & 0xffff) == 0xbb41) at += 6;          // mov $index, %r11d
  if ((code_word(plt, at) & 0xff) == 0xb9) at += 5;              // mov $index, %ecx
  if ((code_word(plt, at) & 0xff) == 0xf2) at += 1;              // bnd
  const std::uint32_t opcode = code_word(plt, at) & 0xffff;
  if (opcode != 0x25ff && opcode != 0xa3ff) return std::nullopt;
  return at;
}

/// `got` is what %ebx holds in position-independent i386 code.
void decode_x86_stubs(const ElfRegion& plt, Abi abi, ElfAddress got, StubsBySlot& stubs) {
  const std::size_t size = x86_jump_offset(plt, 0) == 0 && x86_jump_offset(plt, 8) == 8 ? 8 : 16;
  for (std::size_t stub = 0; stub < plt.bytes.size(); stub += size) {
    const std::optional<std::size_t> jump = x86_jump_offset(plt, stub);
    if (!jump) continue;
    const std::uint32_t operand = code_word(plt, *jump + 2);
    std::uint64_t slot = operand;
    if (abi == Abi::x86_64) slot = plt.address.value + *jump + 6 + sign_extended(operand, 32);
    if ((code_word(plt, *jump) & 0xffff) == 0xa3ff) slot = (got.value + operand) & UINT32_MAX;
    stubs[slot] = {plt.address + stub, plt.address + std::min(stub + size, plt.bytes.size())};
  }
}

/// [bti c;] adrp x16, page; ldr x17, [x16, offset]; ...; br x17
void decode_arm64_stubs(const ElfRegion& plt, StubsBySlot& stubs) {
  constexpr std::uint32_t kBti = 0xd503245f;
  constexpr std::uint32_t kBranch = 0xd61f0220;
  for (std::size_t at = 0; at < plt.bytes.size(); at += 4) {
    const std::uint32_t adrp = code_word(plt, at);
    const std::uint32_t ldr = code_word(plt, at + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) continue;
    const std::uint64_t pages = sign_extended(((adrp >> 3) & 0x1ffffc) | ((adrp >> 29) & 3), 21);
    const std::uint64_t page = ((plt.address.value + at) & ~std::uint64_t{0xfff}) + (pages << 12);
    std::size_t last = at + 8;
    while (last < at + 16 && code_word(plt, last) != kBranch) last += 4;
    const std::size_t first = code_word(plt, at - 4) == kBti ? at - 4 : at;
    stubs[page + std::uint64_t{(ldr >> 10) & 0xfff} * 8] = {plt.address + first, plt.address + last + 4};
  }
}

/// add ip, pc, a; add ip, ip, b...; ldr pc, [ip, c]!    or    ldr ip, [pc, 4]; add ip, ip, pc; ldr pc, [ip]; .word a
void decode_arm32_stubs(const ElfRegion& plt, StubsBySlot& stubs) {
  const auto immediate = [](std::uint32_t add) { return std::rotr(add & 0xff, static_cast<int>((add >> 7) & 0x1e)); };
  for (std::size_t at = 0; at < plt.bytes.size(); at += 4) {
    const std::uint32_t first = code_word(plt, at);
    const auto pc = static_cast<std::uint32_t>(plt.address.value + at + 8);
    // Thumb callers enter four bytes earlier, at "bx pc".
    const ElfAddress start = plt.address + ((code_word(plt, at - 4) & 0xffff) == 0x4778 ? at - 4 : at);
    if (first == 0xe59fc004 && code_word(plt, at + 4) == 0xe08cc00f) {
      stubs[pc + 4 + code_word(plt, at + 12)] = {start, plt.address + at + 16};
    } else if ((first & 0xfffff000) == 0xe28fc000) {
      std::uint32_t slot = pc + immediate(first);
      for (at += 4; (code_word(plt, at) & 0xfffff000) == 0xe28cc000; at += 4) slot += immediate(code_word(plt, at));
      const std::uint32_t ldr = code_word(plt, at);
      if ((ldr & 0xfffff000) == 0xe5bcf000) stubs[slot + (ldr & 0xfff)] = {start, plt.address + at + 4};
    }
  }
}

StubsBySlot decode_stubs(const ElfFile& elf, Abi abi, ElfAddress got) {
  StubsBySlot stubs;
  for (const std::string_view name : {".plt", ".plt.sec", ".plt.got", ".iplt"}) {
    const std::optional<ElfRegion> plt = elf.section(name);
    if (!plt) continue;
    switch (abi) {
      case Abi::x86_64:
      case Abi::x86_32: decode_x86_stubs(*plt, abi, got, stubs); break;
      case Abi::arm64: decode_arm64_stubs(*plt, stubs); break;
      case Abi::arm32: decode_arm32_stubs(*plt, stubs); break;
    }
  }
  return stubs;
}

std::vector<PltStub> name_stubs(const ElfFile& elf, StubsBySlot stubs) {
  const ElfSymbols symbols(elf, SHT_DYNSYM);
  const bool is_wide = elf.is_64_bit();
  const auto word = [&](ByteReader& reader) { return is_wide ? reader.u64() : reader.u32(); };
  std::vector<PltStub> named;
  // Search backwards: .rela.plt comes last, and often names every stub, so that the much larger .rela.dyn need not be
  // read.
  for (auto section = elf.sections().rbegin(); section != elf.sections().rend(); ++section) {
    if ((section->type != SHT_REL && section->type != SHT_RELA) || (section->flags & SHF_ALLOC) == 0) continue;
    for (ByteReader reader(section->stored, elf.byte_order()); !reader.at_end() && !stubs.empty();) {
      const std::uint64_t slot = word(reader);
      const std::uint64_t symbol = word(reader) >> (is_wide ? 32 : 8);
      std::uint64_t addend = section->type == SHT_RELA ? word(reader) : 0;
      const auto stub = stubs.extract(slot);
      if (!stub) continue;
      if (section->type == SHT_REL) addend = ByteReader(elf.bytes_at({slot}), elf.byte_order()).u32();
      if (elf.machine() == EM_ARM) addend &= ~std::uint64_t{1};
      named.push_back({stub.mapped(), symbols.name_of(symbols[symbol]), {addend}});
    }
  }
  return named;
}

}  // namespace

std::vector<PltStub> find_plt_stubs(const ElfFile& elf) {
  const std::optional<Abi> abi = elf.abi();
  if (!abi) return {};
  if (abi != Abi::x86_32) return name_stubs(elf, decode_stubs(elf, *abi, {}));

  // On i386, %ebx points to .got or .got.plt, depending on the linker. Try each, and keep the one that names the most
  // stubs.
  std::vector<PltStub> best;
  for (const std::string_view table : {".got.plt", ".got"}) {
    const std::optional<ElfRegion> got = elf.section(table);
    if (!got) continue;
    std::vector<PltStub> stubs = name_stubs(elf, decode_stubs(elf, *abi, got->address));
    if (stubs.size() > best.size()) best = std::move(stubs);
  }
  return best;
}

}  // namespace regprof
