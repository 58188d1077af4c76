#include "runtimes/php/builds.h"

#include <elf.h>
#include <fmt/format.h>

#include "base/byte_reader.h"
#include "elf/elf_symbols.h"
#include "runtimes/php/bpf_layout.h"
#include "unwind/code/code.h"

namespace regprof::php {
namespace {

struct KnownVersion {
  /// 802 is 8.2.
  unsigned number;
  php_offsets offsets;
};

constexpr auto kKnownVersions = std::to_array<KnownVersion>({
#include "runtimes/php/layouts.inc"
});

std::string version_text(unsigned number) { return fmt::format("{}.{}", number / 100, number % 100); }

/// What follows the first `part` in `text`. memmem is many times faster here than string_view's search.
std::optional<std::string_view> text_after(std::string_view text, std::string_view part) {
  const void* found = text.empty() ? nullptr : memmem(text.data(), text.size(), part.data(), part.size());
  if (found == nullptr) return std::nullopt;
  return text.substr(static_cast<std::size_t>(static_cast<const char*>(found) - text.data()) + part.size());
}

/// No symbol tells before 8.3, but every build has the text of this HTTP header. Zero if it is not found.
unsigned find_version(const ElfFile& elf) {
  const std::optional<ElfRegion> constants = elf.section(".rodata");
  std::optional<std::string_view> rest = text_of(constants ? constants->bytes : elf.bytes());
  while ((rest = text_after(*rest, "X-Powered-By: PHP/"))) {
    const auto digit = [&](std::size_t index) { return static_cast<unsigned>((*rest)[index] - '0'); };
    if (rest->size() > 3 && digit(0) < 10 && (*rest)[1] == '.' && digit(2) < 10 && (*rest)[3] == '.') {
      return 100 * digit(0) + digit(2);
    }
  }
  return 0;
}

/// The GOT slot through which the file reaches one of its own variables, if it does.
std::optional<ElfAddress> got_slot_of(const ElfFile& elf, std::string_view name) {
  const std::optional<ElfRegion> relocations = elf.section(".rela.dyn");
  if (!relocations) return std::nullopt;
  const ElfSymbols symbols(elf, SHT_DYNSYM);
  const std::uint32_t wanted = elf.abi() == Abi::arm64 ? R_AARCH64_GLOB_DAT : R_X86_64_GLOB_DAT;
  for (ByteReader in(relocations->bytes); in.remaining() >= sizeof(Elf64_Rela); in.skip(8)) {
    const ElfAddress slot{in.u64()};
    const std::uint64_t info = in.u64();
    if (ELF64_R_TYPE(info) == wanted && symbols.name_of(symbols[ELF64_R_SYM(info)]) == name) return slot;
  }
  return std::nullopt;
}

/// The code of a function that only returns a value, and its address. Empty if the file lacks it.
ElfRegion short_function(const ElfFile& elf, std::string_view name) {
  const std::optional<Range<ElfAddress>> range = defined_symbol(elf, name);
  if (!range) return {};
  const Bytes code = elf.bytes_at(range->start);
  return {range->start, code.first(std::min<std::uint64_t>({code.size(), range->size(), 64}))};
}

bool has_hybrid_vm(const ElfFile& elf) {
  static_assert(PHP_HYBRID_VM == 4);
  // mov w0, #4 and mov eax, 4
  const unwind::CodePattern move =
      elf.abi() == Abi::arm64 ? unwind::CodePattern("80 00 80 52") : unwind::CodePattern("b8 04 00 00 00");
  const Bytes code = short_function(elf, "zend_vm_kind").bytes;
  return move.find_before(code, code.size(), code.size()).has_value();
}

/// Reads the place of _tsrm_ls_cache out of the function that tells it to opcache's JIT.
bool find_thread_cache(const ElfFile& elf, php_layout& layout) {
  if (elf.abi() != Abi::x86_64) return false;
  const auto [start, code] = short_function(elf, "tsrm_get_ls_cache_tcb_offset");
  const auto find = [bytes = code](unwind::CodePattern pattern) {
    return pattern.find_before(bytes, bytes.size(), bytes.size());
  };
  const auto operand = [bytes = code](std::uint64_t at) {
    return unwind::sign_extend(load<std::uint32_t>(&bytes[at + 3], std::endian::little), 32);
  };
  // mov rax, OFFSET in a program, and mov rax, [rip + SLOT] in a library
  if (const auto constant = find("48 c7 c0 ?? ?? ?? ??")) layout.tls_offset = operand(*constant);
  if (const auto slot = find("48 8b 05 ?? ?? ?? ??")) layout.tls_slot = start.value + *slot + 7 + operand(*slot);
  return layout.tls_offset != 0 || layout.tls_slot != 0;
}

/// Returns an obstacle, or nothing.
std::string find_globals(const ElfFile& elf, php_layout& layout) {
  std::string_view name = "executor_globals";
  std::optional<Range<ElfAddress>> globals = defined_symbol(elf, name);
  if (!globals) {
    name = "executor_globals_offset";
    globals = defined_symbol(elf, name);
    if (!globals) return "it has no symbol for executor_globals";
    layout.is_thread_safe = 1;
    if (!find_thread_cache(elf, layout)) return "regprof reads thread-safe builds only on x86-64 with glibc";
  }
  const std::optional<ElfAddress> slot = got_slot_of(elf, name);
  layout.globals = slot.value_or(globals->start).value;
  layout.globals_is_slot = slot ? 1 : 0;
  return {};
}

void describe_vm(const ElfFile& elf, unsigned version, php_layout& layout) {
  constexpr unsigned kFirstWithOplineArgument = 805;
  layout.opline_home = version < kFirstWithOplineArgument ? PHP_OPLINE_IN_FRAME : PHP_OPLINE_UNKNOWN;
  if (has_hybrid_vm(elf)) layout.opline_home = PHP_OPLINE_IN_REGISTER;
  // x27 and x28, or r14 and r15
  layout.frame_slot = elf.abi() == Abi::arm64 ? 27 : 22;
  layout.opline_slot = layout.frame_slot + 1;
  const Range<ElfAddress> resume = defined_symbol(elf, "zend_generator_resume").value_or(Range<ElfAddress>{});
  layout.resume_start = resume.start.value;
  layout.resume_end = resume.end.value;
}

}  // namespace

std::optional<Range<ElfAddress>> find_loop(const ElfFile& elf) {
  // A build that can load extensions exports the engine, and searching the names is faster than reading the symbols.
  std::optional<ElfRegion> names = elf.section(".dynstr");
  // A static one has at most an empty table.
  if (!names || names->bytes.size() <= 1) names = elf.section(".strtab");
  if (!names || !text_after(text_of(names->bytes), "zend_get_executed_lineno")) return std::nullopt;
  return defined_symbol(elf, "execute_ex");
}

std::optional<Interpreter> describe_build(const ElfFile& elf) {
  const std::optional<Range<ElfAddress>> loop = find_loop(elf);
  if (!loop) return std::nullopt;
  const unsigned version = find_version(elf);
  Interpreter found{.name = version != 0 ? "PHP " + version_text(version) : "PHP of an unknown version"};
  const auto known = std::ranges::find(kKnownVersions, version, &KnownVersion::number);
  if (known == kKnownVersions.end()) {
    found.obstacle = fmt::format("regprof knows {} to {}", version_text(kKnownVersions.front().number),
                                 version_text(kKnownVersions.back().number));
    return found;
  }
  php_layout layout{.offsets = known->offsets};
  found.obstacle = find_globals(elf, layout);
  describe_vm(elf, version, layout);
  found.description = describe_interpreter(PHP_WALKER, *loop, layout);
  return found;
}

}  // namespace regprof::php
