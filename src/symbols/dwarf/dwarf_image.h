#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <vector>

#include "elf/elf_file.h"

namespace regprof {

namespace limits {
/// The length of a chain of DW_AT_abstract_origin and DW_AT_specification references, which a damaged file can make
/// circular.
inline constexpr int kDwarfReferences = 16;
/// Levels of nesting in DWARF: of inlined calls, and of the scopes around a function.
inline constexpr int kDwarfDepth = 512;
}  // namespace limits

/// How much of the debug info is wanted. Each section costs its decompression.
enum class DwarfContents : std::uint8_t {
  names,  ///< Functions and lines.
  data,   ///< Variables and types too.
};

struct DwarfSection {
  std::string_view name;
  Bytes bytes;
};

/// A libdw handle on chosen sections in memory, rather than on a file. libdw is given a stub ELF file whose section
/// data is then pointed at them. That way it decompresses nothing that is not needed, opens no path that the debug info
/// names, and can read one unit's part of a .dwp package.
class DwarfImage {
 public:
  /// The sections' bytes outlive the image.
  DwarfImage(std::span<const DwarfSection> sections, std::endian order);
  explicit DwarfImage(const ElfFile& elf, DwarfContents contents = DwarfContents::names);

  /// Null if libdw refused the sections. Its functions accept that.
  [[nodiscard]] Dwarf* get() const { return dwarf_.get(); }

 private:
  ByteBuffer headers_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
};

/// Empty if `elf` lacks the section.
[[nodiscard]] Bytes section_bytes(const ElfFile& elf, std::string_view name);

/// Follows DW_AT_abstract_origin, or else DW_AT_specification. False if the DIE has neither.
bool step_to_origin(Dwarf_Die& die);
/// An attribute of the DIE itself.
[[nodiscard]] std::optional<std::uint64_t> number_attribute(Dwarf_Die die, unsigned name);
/// An attribute that holds a location, in a form that libdw takes. Its code is zero if the DIE has none.
[[nodiscard]] Dwarf_Attribute location_attribute(Dwarf_Die die, unsigned name);
/// An attribute of the DIE, or of its abstract origin or specification. Empty if there is none.
[[nodiscard]] std::string_view text_attribute(Dwarf_Die die, unsigned name);

template <class Visit>
void for_each_child(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child;
  if (dwarf_child(&parent, &child) != 0) return;
  do {
    visit(child);
  } while (dwarf_siblingof(&child, &child) == 0);
}

/// Calls `visit(die, path)` in the file's order, where `path` runs from `root` to the entry's parent. It goes on to the
/// entry's children if that returns true.
template <class Visit>
void for_each_descendant(Dwarf_Die root, Visit visit) {
  std::vector<Dwarf_Die> path{root};
  Dwarf_Die die;
  if (dwarf_child(&root, &die) != 0) return;
  // A damaged link to a sibling can lead back among the children, and each level would then double the work.
  for (const void* last = root.addr; die.addr > last;) {
    last = die.addr;
    Dwarf_Die child;
    if (visit(die, std::span<const Dwarf_Die>(path)) && std::ssize(path) <= limits::kDwarfDepth &&
        dwarf_child(&die, &child) == 0) {
      path.push_back(std::exchange(die, child));
      continue;
    }
    while (dwarf_siblingof(&die, &child) != 0) {
      if (path.size() == 1) return;
      die = path.back();
      path.pop_back();
    }
    die = child;
  }
}

}  // namespace regprof
