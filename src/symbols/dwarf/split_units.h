#pragma once

#include "model/module.h"
#include "symbols/dwarf/dwarf_image.h"

namespace regprof {

/// The DIEs of a unit that `-gsplit-dwarf` put in a .dwo file or a .dwp package.
struct SplitUnit {
  /// Null for a unit of a package.
  std::unique_ptr<ElfFile> file;
  std::unique_ptr<DwarfImage> image;
  Dwarf_Die root{};
  /// The skeleton's DW_AT_low_pc, to which range lists are relative.
  std::uint64_t base_address = 0;
  /// DWARF 5 only.
  Bytes range_lists;
  std::endian order = std::endian::native;

  /// Where the range list of `die` starts in `range_lists`, or zero.
  [[nodiscard]] std::ptrdiff_t range_list_offset(Dwarf_Die die) const;
};

/// Finds a module's split units, in its .dwp package or in their own .dwo files.
class SplitUnits {
 public:
  /// `skeletons` is the module's file that has DWARF.
  SplitUnits(const Module& module, const ElfFile& skeletons) : module_(module), skeletons_(skeletons) {}

  /// The name of the .dwo file. Empty for a unit that is not split.
  [[nodiscard]] static std::string_view file_name(Dwarf_Die unit);
  /// Null if the unit is not found, or its DWO id is not the skeleton's, as after a rebuild.
  [[nodiscard]] std::unique_ptr<SplitUnit> open(Dwarf_Die skeleton);

 private:
  [[nodiscard]] const ElfFile* package();

  const Module& module_;
  const ElfFile& skeletons_;
  std::optional<std::unique_ptr<ElfFile>> package_;
};

}  // namespace regprof
