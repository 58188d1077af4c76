#include "symbols/dwarf/compiler_places.h"

#include <dwarf.h>

#include "symbols/dwarf/dwarf_unit.h"

namespace regprof {
namespace {

/// DW_AT_GNU_discriminator, which elfutils 0.188 does not name.
constexpr unsigned kCallDiscriminator = 0x2136;

CompilerPlace place_in_function(Dwarf_Die function) {
  CompilerPlace place;
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    if (place.linkage_name.empty()) place.linkage_name = text_attribute(function, name);
  }
  if (int line = 0; dwarf_decl_line(&function, &line) == 0) place.first_line = static_cast<std::uint32_t>(line);
  return place;
}

}  // namespace

const Dwarf_Die* CompilerPlaces::inlined_call_at(Dwarf_Die scope, ElfAddress address) {
  const auto [entry, is_new] = inlined_calls_.try_emplace(scope.addr);
  RangeIndex<Dwarf_Die>& calls = entry->second;
  if (is_new) {
    for_each_descendant(scope, [&](Dwarf_Die child, auto /*path*/) {
      const int tag = dwarf_tag(&child);
      if (tag == DW_TAG_inlined_subroutine)
        for_each_range(child, nullptr, [&](Range<ElfAddress> range) { calls.add(range, child); });
      return tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram;
    });
  }
  return calls.find(address);
}

std::vector<CompilerPlace> CompilerPlaces::at(ElfAddress address) {
  std::optional<Dwarf_Die> function = debug_info_ ? debug_info_->function_at(address) : std::nullopt;
  if (!function) return {};
  std::vector<CompilerPlace> places{place_in_function(*function)};
  for (const Dwarf_Die* call = inlined_call_at(*function, address);
       call != nullptr && std::ssize(places) < limits::kDwarfDepth; call = inlined_call_at(*call, address)) {
    places.back().line = static_cast<std::uint32_t>(number_attribute(*call, DW_AT_call_line).value_or(0));
    places.back().discriminator = static_cast<std::uint32_t>(number_attribute(*call, kCallDiscriminator).value_or(0));
    places.push_back(place_in_function(*call));
  }
  Dwarf_Die unit;
  Dwarf_Line* row = dwarf_getsrc_die(dwarf_diecu(&*function, &unit, nullptr, nullptr), address.value);
  if (int line = 0; dwarf_lineno(row, &line) == 0) {
    places.back().line = static_cast<std::uint32_t>(line);
    dwarf_linediscriminator(row, &places.back().discriminator);
  }
  return places;
}

std::string_view CompilerPlaces::producer_at(ElfAddress address) {
  std::optional<Dwarf_Die> function = debug_info_ ? debug_info_->function_at(address) : std::nullopt;
  Dwarf_Die unit;
  if (!function || dwarf_diecu(&*function, &unit, nullptr, nullptr) == nullptr) return {};
  return text_attribute(unit, DW_AT_producer);
}

}  // namespace regprof
