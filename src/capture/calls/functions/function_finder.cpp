#include "capture/calls/functions/function_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text/escape.h"
#include "base/text/suggestion.h"
#include "base/text/text.h"
#include "capture/calls/functions/branches.h"
#include "symbols/demangle/demangle.h"

namespace regprof {
namespace {

constexpr std::string_view kLoaderHook = "_dl_debug_state";

/// As it would be typed after --call.
std::string typeable_name(std::string_view symbol) {
  if (symbol.find(".part.") != std::string_view::npos) return std::string(symbol);
  const std::string name = demangle(without_clone_suffix(symbol));
  return name.starts_with('(') ? name : name.substr(0, name.find('('));
}

/// C++ gives a function more entries: thunks that adjust `this`, and several kinds of constructor and destructor.
bool are_entries_of_one_function(std::string_view outer, std::string_view inner) {
  if (!outer.starts_with("_Z") || without_clone_suffix(outer) == without_clone_suffix(inner)) return false;
  const std::string outer_name = demangle(without_clone_suffix(outer));
  const std::string inner_name = demangle(without_clone_suffix(inner));
  return outer_name == inner_name || outer_name.ends_with(" thunk to " + inner_name);
}

/// The addresses in `module` that a branch to `target` can reach: `target` itself, or what its PLT stub is bound to.
std::vector<ElfAddress> through_plt(ElfAddress target, const Module& module, const DynamicLinks& links) {
  const Symbol* stub = module.symbols().find(target);
  if (stub == nullptr || !stub->is_plt_stub) return {target};
  std::vector<ElfAddress> addresses;
  for (const DynamicSymbol& bound : links.named(stub->name.substr(0, stub->name.find('@')))) {
    if (bound.address) addresses.push_back(*bound.address);
  }
  return addresses;
}

/// Drops each entry point that always calls or jumps to another of the same function, which would count a call twice.
/// An entry that has the other's code inlined must stay. It also calls the other if the function is recursive, but
/// only after a conditional branch, or the recursion would never end. `definitions` is in address order.
void drop_forwarding_entries(std::vector<Definition>& definitions, const Module& module, const DynamicLinks& links) {
  const std::vector<Definition> all = definitions;
  const auto start_of = [](const Definition& definition) { return definition.symbol->range.start; };
  std::erase_if(definitions, [&](const Definition& outer) {
    for (const ElfAddress target : unconditional_targets(module, *outer.symbol)) {
      for (const ElfAddress address : through_plt(target, module, links)) {
        const auto inner = std::ranges::equal_range(all, address, {}, start_of);
        if (!inner.empty() && are_entries_of_one_function(outer.symbol->name, inner.front().symbol->name)) return true;
      }
    }
    return false;
  });
}

std::string suggestion(std::string_view typed, const std::set<std::string>& names, std::string_view otherwise) {
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  return suggest_names(typed, candidates).value_or(std::string(otherwise));
}

}  // namespace

const DynamicLinks& FunctionFinder::links(const Module& module) {
  return links_.try_emplace(&module, *module.elf()).first->second;
}

const std::vector<Definition>& FunctionFinder::definitions(std::size_t function, const Module& module) {
  return search(module).definitions[function];
}

const FunctionFinder::Findings& FunctionFinder::search(const Module& module) {
  const auto [entry, is_new] = findings_.try_emplace(&module);
  Findings& findings = entry->second;
  if (!is_new) return findings;
  if (const auto hooks = module.symbols().named(kLoaderHook); !hooks.empty()) findings.loader_hook = hooks.front();
  const bool is_dynamic_loader = findings.loader_hook != nullptr && !links(module).named(kLoaderHook).empty();
  for (const FunctionName& function : functions_) {
    std::vector<Definition>& found = findings.definitions.emplace_back(find_definitions(function, module));
    // The loader has its own memcpy and strlen, which are not what anyone means.
    if (is_dynamic_loader && function.module().empty()) {
      std::erase_if(found, [](const Definition& definition) { return definition.exported == nullptr; });
    }
  }
  return findings;
}

std::vector<Definition> FunctionFinder::find_definitions(const FunctionName& function, const Module& module) {
  std::vector<Definition> found;
  if (!function.matches_module(module.path())) return found;
  for (const Symbol& symbol : module.symbols().all()) {
    if (symbol.is_plt_stub || !function.matches_symbol(symbol.name)) continue;
    Definition definition{&symbol};
    for (const DynamicSymbol& exported : links(module).named(symbol.name)) {
      const bool is_wanted_version = function.version().empty() || exported.version == function.version();
      if (exported.address == symbol.range.start && is_wanted_version) definition.exported = &exported;
    }
    if (definition.exported == nullptr && !function.version().empty()) continue;
    // Symbols come in address order, and several can name one definition.
    if (found.empty() || found.back().symbol->range.start != symbol.range.start) {
      found.push_back(definition);
    } else if (found.back().symbol->is_old_version && !symbol.is_old_version) {
      found.back() = definition;
    }
  }
  if (found.size() > 1) drop_forwarding_entries(found, module, links(module));
  return found;
}

std::vector<std::string> FunctionFinder::aliases(const Module& module, ElfAddress address, const Symbol& wanted) {
  const std::string_view name = wanted.name;
  const std::string own = demangle(name);
  std::set<std::string> names;
  const auto start_of = [](const Symbol& symbol) { return symbol.range.start; };
  for (const Symbol& symbol : std::ranges::equal_range(module.symbols().all(), address, {}, start_of)) {
    // An IFUNC has the address of its resolver, which can have a name of its own.
    if (symbol.is_ifunc != wanted.is_ifunc) continue;
    const bool is_private =
        symbol.name.starts_with("__") && (symbol.is_local || symbol.name.find(name) != std::string::npos);
    if (!is_private && without_clone_suffix(symbol.name) == symbol.name) names.insert(demangle(symbol.name));
  }
  names.erase(own);
  return {names.begin(), names.end()};
}

std::optional<Error> FunctionFinder::error_if_missing(std::size_t function) const {
  const FunctionName& wanted = functions_[function];
  if (reachable_.contains(function)) return std::nullopt;
  if (const auto probe = UsdtName::parse(wanted.typed())) return usdt_.missing_probe(*probe, wanted.typed());
  for (const auto& [module, findings] : findings_) {
    for (const Definition& old : findings.definitions[function]) {
      if (old.exported == nullptr) continue;
      return Error(
          fmt::format("the target has '{}' only as an old version in {}, which nothing imports", wanted.typed(),
                      printable(base_name(module->path()))),
          fmt::format("If you mean that one, write {}@{}. A function that is always inlined has no entry to watch.",
                      wanted.name(), printable(old.exported->version)));
    }
  }

  std::set<std::string> modules;
  std::set<std::string> names;
  for (const auto& [module, findings] : findings_) {
    modules.emplace(base_name(module->path()));
    if (!wanted.matches_module(module->path())) continue;
    for (const Symbol& symbol : module->symbols().all()) {
      if (!symbol.is_plt_stub && symbol.name.find(".cold") == std::string::npos)
        names.insert(typeable_name(symbol.name));
    }
  }
  if (wanted.module() == "usdt" && names.empty()) {
    return Error(fmt::format("'{}' lacks the probe's provider", wanted.typed()),
                 "Write usdt:PROVIDER:NAME, as in usdt:python:gc__start.");
  }
  if (!wanted.module().empty() && names.empty()) {
    return Error(fmt::format("the target loaded no program or library '{}' with symbols", wanted.module()),
                 suggestion(base_name(wanted.module()), modules, "Name it by its file name or its path."));
  }
  const bool lacks_only_version = !wanted.version().empty() && names.contains(wanted.name());
  return Error(
      fmt::format("the target has no function '{}'", wanted.typed()),
      lacks_only_version
          ? "It has another version of it. Leave the version out."
          : suggestion(wanted.name().substr(0, wanted.name().find('(')), names,
                       "A function that is always inlined, or whose symbol was stripped, has no entry to watch."));
}

}  // namespace regprof
