#pragma once

#include <deque>

#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/function_names.h"
#include "symbols/dwarf/parameters.h"
#include "symbols/dwarf/range_index.h"
#include "symbols/dwarf/split_units.h"
#include "symbols/naming.h"

namespace regprof {

/// Calls `visit` with each address range of an entry. `split` is the split unit that the entry belongs to, if any.
template <class Visit>
void for_each_range(Dwarf_Die die, const SplitUnit* split, Visit visit) {
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  if (dwarf_lowpc(&die, &start) == 0 && dwarf_highpc(&die, &end) == 0) return visit(Range<ElfAddress>{{start}, {end}});

  // Range lists are relative to the unit's base address, which for a split unit is in the skeleton that libdw does not
  // see. For DWARF 5, dwarf_ranges uses our base if it is started at the list's offset. Before DWARF 5 it uses zero, so
  // ours is added until a base address selection entry sets another.
  const std::uint64_t unit_base = split != nullptr ? split->base_address : 0;
  std::ptrdiff_t next = split != nullptr ? split->range_list_offset(die) : 0;
  const bool adds_base = next == 0;
  Dwarf_Addr base = unit_base;
  while ((next = dwarf_ranges(&die, next, &base, &start, &end)) > 0) {
    const std::uint64_t shift = adds_base && base == 0 ? unit_base : 0;
    visit(Range<ElfAddress>{{start + shift}, {end + shift}});
  }
}

/// One compilation unit. Its functions are indexed at the first lookup in it, and a function's inlined calls at the
/// first lookup in that function.
class DwarfUnit {
 public:
  /// If `split` is not null, `die` is the skeleton unit, which has the line table.
  DwarfUnit(Dwarf_Die die, std::unique_ptr<SplitUnit> split, FunctionNames& names, NamePool& pool);

  /// `function` is the symbol's name for the outermost frame. If it is empty, DWARF's is taken.
  [[nodiscard]] Naming name(ElfAddress address, std::string_view function);
  /// See DebugInfo::callee_at.
  [[nodiscard]] std::string_view callee_at(ElfAddress return_address);
  [[nodiscard]] Parameters parameters_of(ElfAddress function);
  /// See DebugInfo::function_at.
  [[nodiscard]] std::optional<Dwarf_Die> function_entry_at(ElfAddress address);
  [[nodiscard]] CodeEntries entries_at(ElfAddress address);

 private:
  /// A function or an inlined call.
  struct Scope {
    Dwarf_Die die;
    bool is_indexed = false;
    /// As in SourceFrame. It is read when the scope is indexed.
    std::string_view local_to{};
    RangeIndex<Scope*> inlined;
    /// By return address, the entries of the functions that it calls. Read on first use.
    std::unique_ptr<absl::flat_hash_map<ElfAddress, Dwarf_Die>> callees{};
  };
  enum class Search : std::uint8_t { namespaces, everywhere };

  void add_scope(Dwarf_Die die, RangeIndex<Scope*>& index);
  void index_functions(Search search);
  void index_inlined_calls(Scope& scope);
  void index_call_sites(Scope& function);
  [[nodiscard]] Scope* function_at(ElfAddress address);
  /// The call that is inlined right into `scope` at `address`, or null.
  [[nodiscard]] Scope* inlined_call_at(Scope& scope, ElfAddress address);
  [[nodiscard]] std::string_view file_path(const char* name);
  [[nodiscard]] SourceFrame call_site(Dwarf_Die call);
  [[nodiscard]] std::string_view file_of_static(Dwarf_Die function);

  Dwarf_Die die_;
  std::unique_ptr<SplitUnit> split_;
  Dwarf_Die root_;
  NamingStyle style_;
  FunctionNames& names_;
  NamePool& pool_;

  std::deque<Scope> scopes_;
  RangeIndex<Scope*> functions_;
  bool has_searched_everywhere_ = false;
  absl::flat_hash_map<const void*, std::string_view> paths_;
};

}  // namespace regprof
