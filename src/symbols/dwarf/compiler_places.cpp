#include "symbols/dwarf/compiler_places.h"

#include <dwarf.h>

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

std::vector<CompilerPlace> CompilerPlaces::at(ElfAddress address) {
  CodeEntries entries = debug_info_ ? debug_info_->entries_at(address) : CodeEntries{};
  std::vector<CompilerPlace> places;
  for (const Dwarf_Die& scope : entries.scopes) {
    if (!places.empty()) {
      places.back().line = static_cast<std::uint32_t>(number_attribute(scope, DW_AT_call_line).value_or(0));
      places.back().discriminator = static_cast<std::uint32_t>(number_attribute(scope, kCallDiscriminator).value_or(0));
    }
    places.push_back(place_in_function(scope));
  }
  if (places.empty()) return places;
  Dwarf_Line* row = dwarf_getsrc_die(&entries.unit, address.value);
  if (int line = 0; dwarf_lineno(row, &line) == 0) {
    places.back().line = static_cast<std::uint32_t>(line);
    dwarf_linediscriminator(row, &places.back().discriminator);
  }
  return places;
}

std::string_view CompilerPlaces::producer_at(ElfAddress address) {
  return debug_info_ ? debug_info_->entries_at(address).producer : std::string_view{};
}

}  // namespace regprof
