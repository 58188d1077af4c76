#include "symbols/folded_functions.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>

#include "model/location.h"

namespace regprof {
namespace {

bool is_mangled(std::string_view symbol) { return symbol.starts_with("_Z") || symbol.starts_with("_R"); }

/// C libraries give one function several names: weak ones, old ones, and ones with a prefix or a suffix.
bool is_c_alias(const Symbol& symbol, const Symbol& main) {
  if (is_mangled(symbol.name) && is_mangled(main.name)) return false;
  const auto is_second_name = [](const Symbol& each) { return each.is_weak || each.name.starts_with('_'); };
  return is_second_name(symbol) || is_second_name(main) || symbol.name.find(main.name) != std::string_view::npos;
}

}  // namespace

std::vector<std::string_view> folded_functions(const SymbolTable& symbols, const Symbol& symbol, NamePool& pool) {
  const std::span<const Symbol> aliases = symbols.aliases_of(symbol);
  if (aliases.size() < 2 || !symbol.has_size) return {};
  std::vector<std::string_view> functions{pool.function_name(symbol.name)};
  // A constructor's or a destructor's variants have one name.
  absl::flat_hash_set<std::string_view> names{functions.front()};
  for (const Symbol& alias : aliases) {
    if (alias.range != symbol.range || alias.is_old_version || alias.is_ifunc || is_c_alias(alias, symbol)) continue;
    const std::string_view name = pool.function_name(alias.name);
    if (names.insert(name).second) functions.push_back(name);
  }
  if (functions.size() == 1) functions.clear();
  return functions;
}

std::string folded_name(std::span<const std::string_view> functions) {
  const std::string more = functions.size() > 2 ? fmt::format(" and {} more", functions.size() - 2) : "";
  return fmt::format("{}{}{}{}]", functions[0], kFoldedMark, functions[1], more);
}

}  // namespace regprof
