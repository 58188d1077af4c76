#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "elf/elf_file.h"
#include "runtimes/interpreters/bpf_record.h"

namespace regprof {

/// An interpreter in a file.
struct Interpreter {
  /// Such as "Python 3.11".
  std::string name;
  /// Why its frames cannot be read, such as "regprof knows 3.8 to 3.15". Empty if they can.
  std::string obstacle;
  /// All but `file_number` and `load_bias`, which the capture sets.
  interpreter description{};
};

template <class Layout>
[[nodiscard]] interpreter describe_interpreter(walker_kind walker, Range<ElfAddress> loop, const Layout& layout) {
  static_assert(sizeof layout <= sizeof interpreter::layout && std::is_trivially_copyable_v<Layout>);
  interpreter description{.walker = walker, .loop_start = loop.start.value, .loop_end = loop.end.value};
  std::memcpy(description.layout, &layout, sizeof layout);
  return description;
}

template <class Layout>
[[nodiscard]] Layout layout_of(const interpreter& description) {
  Layout layout;
  std::memcpy(&layout, description.layout, sizeof layout);
  return layout;
}

/// A function or a variable that the file itself defines, in .dynsym or else .symtab. A thread-local variable's range
/// is its place in the file's TLS block.
[[nodiscard]] std::optional<Range<ElfAddress>> defined_symbol(const ElfFile& elf, std::string_view name);

/// The walkers read 64-bit pointers.
[[nodiscard]] inline bool has_walkable_abi(const ElfFile& elf) {
  return elf.abi() == Abi::x86_64 || elf.abi() == Abi::arm64;
}

}  // namespace regprof
