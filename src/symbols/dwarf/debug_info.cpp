// An address is looked up in three steps, each indexed on first use: its compilation unit by .debug_aranges, its
// function in that unit, and the inlined calls in that function. Units that .debug_aranges omits are indexed only when
// an address misses.

#include "symbols/dwarf/debug_info.h"

#include <fmt/format.h>

#include "base/byte_reader.h"
#include "base/text/escape.h"
#include "symbols/dwarf/dwarf_unit.h"

namespace regprof {

struct DebugInfo::State {
  State(const Module& owner, const ElfFile& file, NamePool& name_pool, Diagnostics& messages, DwarfContents contents)
      : module(owner),
        elf(file),
        pool(name_pool),
        diagnostics(messages),
        image(elf, contents),
        splits(module, elf),
        names(pool, module.symbols()) {}

  /// dwz moves the DWARF that several binaries share into a supplementary file, which .gnu_debugaltlink or DWARF 5's
  /// .debug_sup names.
  void attach_supplementary_file() {
    ByteReader link(section_bytes(elf, ".gnu_debugaltlink"));
    std::string path(link.c_string());
    const BuildId build_id(link.rest());
    if (ByteReader supplement(section_bytes(elf, ".debug_sup")); path.empty()) {
      supplement.skip(3);
      path = supplement.c_string();
    }
    if (path.empty()) return;
    supplementary_file = module.open_companion(path, build_id);
    if (supplementary_file) {
      dwarf_setalt(image.get(), supplementary_image.emplace(*supplementary_file).get());
    } else {
      diagnostics.warn(
          fmt::format("{} is missing, so inlined functions in {} may lack names. Install all of its "
                      "debug package.",
                      printable(path), printable(module.path())));
    }
  }

  void index_by_aranges() {
    Dwarf_Aranges* table = nullptr;
    std::size_t count = 0;
    if (dwarf_getaranges(image.get(), &table, &count) != 0) return;
    for (std::size_t i = 0; i < count; ++i) {
      Dwarf_Addr start = 0;
      Dwarf_Word size = 0;
      Dwarf_Off unit = 0;
      if (dwarf_getarangeinfo(dwarf_onearange(table, i), &start, &size, &unit) != 0) continue;
      unit_offsets.add({{start}, {start + size}}, unit);
      units.try_emplace(unit);
    }
  }

  /// Many compilers, Clang among them, leave their units out of .debug_aranges. Only the first entry of each is read.
  void index_unlisted_units() {
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    while (dwarf_get_units(image.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
      const Dwarf_Off offset = die.addr != nullptr ? dwarf_dieoffset(&die) : 0;
      if (offset == 0 || units.contains(offset)) continue;
      for_each_range(die, nullptr, [&](Range<ElfAddress> range) { unit_offsets.add(range, offset); });
    }
  }

  DwarfUnit* unit_at(ElfAddress address) {
    const Dwarf_Off* offset = unit_offsets.find(address);
    if (offset == nullptr && !std::exchange(has_all_units, true)) {
      index_unlisted_units();
      offset = unit_offsets.find(address);
    }
    if (offset == nullptr) return nullptr;
    std::unique_ptr<DwarfUnit>& unit = units[*offset];
    if (Dwarf_Die die; !unit && dwarf_offdie(image.get(), *offset, &die) != nullptr) {
      unit = std::make_unique<DwarfUnit>(die, split_part_of(die), names, pool);
    }
    return unit.get();
  }

  std::unique_ptr<SplitUnit> split_part_of(Dwarf_Die die) {
    const std::string_view file_name = SplitUnits::file_name(die);
    if (file_name.empty()) return nullptr;
    std::unique_ptr<SplitUnit> split = splits.open(die);
    if (!split && !std::exchange(lacks_split_unit, true)) {
      diagnostics.warn(
          fmt::format("{} is missing or from another build, so {} lacks inlined frames. Put its .dwo "
                      "files or its .dwp package beside it.",
                      printable(file_name), printable(module.path())));
    }
    return split;
  }

  const Module& module;
  const ElfFile& elf;
  NamePool& pool;
  Diagnostics& diagnostics;

  std::unique_ptr<ElfFile> supplementary_file;
  std::optional<DwarfImage> supplementary_image;
  DwarfImage image;
  SplitUnits splits;
  FunctionNames names;

  RangeIndex<Dwarf_Off> unit_offsets;
  /// By the offset of the unit's DIE. Null until an address falls in the unit.
  absl::flat_hash_map<Dwarf_Off, std::unique_ptr<DwarfUnit>> units;
  bool has_all_units = false;
  bool lacks_split_unit = false;
};

std::unique_ptr<DebugInfo> DebugInfo::open(const Module& module, NamePool& pool, Diagnostics& diagnostics,
                                           DwarfContents contents) {
  const ElfFile* elf = module.debug_elf() != nullptr ? module.debug_elf() : module.elf();
  // The DWARF of a kernel module means nothing until it is relocated.
  if (elf == nullptr || elf->find_section(".debug_info") == nullptr || elf->type() == ET_REL) return nullptr;
  if (!elf->section(".debug_info")) {
    diagnostics.warn(fmt::format("the debug info in {} is damaged or too large to decompress, so it gives no lines",
                                 printable(elf->path())));
    return nullptr;
  }
  auto state = std::make_unique<State>(module, *elf, pool, diagnostics, contents);
  if (state->image.get() == nullptr) return nullptr;
  state->attach_supplementary_file();
  state->index_by_aranges();
  return std::make_unique<DebugInfo>(std::move(state));
}

DebugInfo::DebugInfo(std::unique_ptr<State> state) : state_(std::move(state)) {}
DebugInfo::~DebugInfo() = default;

std::optional<Naming> DebugInfo::name(ElfAddress address, std::string_view function) {
  DwarfUnit* unit = state_->unit_at(address);
  return unit != nullptr ? std::optional(unit->name(address, function)) : std::nullopt;
}

std::string_view DebugInfo::callee_at(ElfAddress return_address) {
  DwarfUnit* unit = state_->unit_at(return_address - 1);
  return unit != nullptr ? unit->callee_at(return_address) : std::string_view{};
}

Parameters DebugInfo::parameters_of(ElfAddress function) {
  DwarfUnit* unit = state_->unit_at(function);
  return unit != nullptr ? unit->parameters_of(function) : Parameters::undescribed;
}

std::optional<Dwarf_Die> DebugInfo::function_at(ElfAddress address) {
  DwarfUnit* unit = state_->unit_at(address);
  return unit != nullptr ? unit->function_entry_at(address) : std::nullopt;
}

CodeEntries DebugInfo::entries_at(ElfAddress address) {
  DwarfUnit* unit = state_->unit_at(address);
  return unit != nullptr ? unit->entries_at(address) : CodeEntries{};
}

std::string DebugInfo::qualified_name(Dwarf_Die die) { return state_->names.qualified_name(die); }

Dwarf* DebugInfo::dwarf() const { return state_->image.get(); }

Dwarf* DebugInfo::supplementary_dwarf() const {
  return state_->supplementary_image ? state_->supplementary_image->get() : nullptr;
}

}  // namespace regprof
