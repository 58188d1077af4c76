#include "capture/calls/probe_planner.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "capture/calls/functions/entry_caveats.h"
#include "symbols/demangle/demangle.h"

namespace regprof {
namespace {

std::optional<CodeSite> site_of_symbol(const Symbol& symbol, const LoadedModule& holder, const ProcessImage& image) {
  return image.site_at(holder.address_of(symbol.range.start).value + (symbol.is_thumb ? 1 : 0));
}

/// None until the loader has filled it.
std::optional<std::uint64_t> bound_value(const BindingSlot& slot, const LoadedModule& holder,
                                         const ProcessImage& image) {
  const auto value = image.read_pointer(holder.address_of(slot.address));
  const bool is_bound =
      value && *value != slot.unbound && *value != slot.unbound + holder.bias && image.site_at(*value);
  return is_bound ? value : std::nullopt;
}

/// A reference without a symbol version binds to the symbol's default version.
bool binds_to(const DynamicSymbol& reference, const Definition& definition) {
  if (reference.version.empty()) return !definition.symbol->is_old_version;
  return reference.version == definition.exported->version;
}

/// A function can begin with a probe's site, and the kernel has one uprobe for each instruction. The probe's watch
/// comes first, so that the uprobe is defined with its semaphore.
void put_semaphores_first(std::vector<Watch>& watches) {
  std::ranges::stable_partition(watches, [](const Watch& watch) { return watch.site.semaphore.has_value(); });
}

std::string file_name_of(const LoadedModule& loaded) { return printable(base_name(loaded.module->path())); }

}  // namespace

std::vector<Watch> ProbePlanner::plan(const ProcessImage& image, ResolvedIfuncs& resolved) {
  for (const Module* module : image.unreadable()) {
    diagnostics_.warn(fmt::format("calls into {} are not counted: it was deleted, and only root can still read it",
                                  printable(module->path())));
  }
  std::vector<Watch> watches;
  bool is_waiting_for_library = false;
  for (std::size_t function = 0; function < finder_.functions().size(); ++function) {
    if (const auto probe = UsdtName::parse(finder_.functions()[function].typed())) {
      const std::vector<Watch> of_probe = finder_.usdt().watches(*probe, function, image);
      is_waiting_for_library |= of_probe.empty();
      if (!of_probe.empty()) finder_.mark_reachable(function);
      watches.insert(watches.end(), of_probe.begin(), of_probe.end());
      continue;
    }
    const std::vector<Candidate> candidates = reachable_definitions(function, image);
    is_waiting_for_library |= candidates.empty();
    if (!candidates.empty()) finder_.mark_reachable(function);
    for (const Candidate& candidate : candidates) {
      auto site = site_of_symbol(*candidate.definition.symbol, candidate.holder, image);
      if (site && candidate.definition.symbol->is_ifunc) {
        const std::pair key(site->module, site->address);
        const auto code = resolved.contains(key) ? resolved[key] : bound_implementation(candidate, image);
        if (!code) {
          watches.push_back({WatchKind::resolver, function, *site, true});
          continue;
        }
        site = image.site_at(resolved[key] = *code);
      }
      const auto is_same_call = [&](const Watch& watch) {
        return watch.function == function && watch.site.address == site->address;
      };
      if (!site || std::ranges::any_of(watches, is_same_call)) continue;
      announce(function, candidate, *site, image);
      watches.push_back({WatchKind::call, function, *site});
    }
  }
  put_semaphores_first(watches);
  for (const LoadedModule& loaded : image.modules()) {
    const Symbol* hook = finder_.loader_hook(*loaded.module);
    if (const auto site = hook != nullptr ? site_of_symbol(*hook, loaded, image) : std::nullopt) {
      watches.push_back({WatchKind::loader, 0, *site, is_waiting_for_library});
    }
  }
  return watches;
}

std::vector<ProbePlanner::Candidate> ProbePlanner::reachable_definitions(std::size_t function,
                                                                         const ProcessImage& image) {
  const bool wants_version = !finder_.functions()[function].version().empty();
  std::vector<Candidate> candidates;
  for (const LoadedModule& loaded : image.modules()) {
    for (const Definition& definition : finder_.definitions(function, *loaded.module)) {
      if (wants_version || !definition.symbol->is_old_version || is_imported(definition, image)) {
        candidates.push_back({loaded, definition});
      }
    }
  }
  if (candidates.size() > 1) drop_interposed(candidates, image);
  return candidates;
}

bool ProbePlanner::is_imported(const Definition& definition, const ProcessImage& image) {
  return definition.exported != nullptr && std::ranges::any_of(image.modules(), [&](const LoadedModule& loaded) {
           return std::ranges::any_of(
               finder_.links(*loaded.module).named(definition.symbol->name),
               [&](const DynamicSymbol& symbol) { return !symbol.address && binds_to(symbol, definition); });
         });
}

/// An exported function of the program, or of a library that it starts with, takes the calls to all later ones of that
/// name. Watching both would count a call twice where the first passes it on. Plugins do not hide each other's.
void ProbePlanner::drop_interposed(std::vector<Candidate>& candidates, const ProcessImage& image) {
  std::vector<std::uint64_t> initial;
  for (const LoadedModule& loaded : image.modules()) {
    if (finder_.loader_hook(*loaded.module) == nullptr) continue;
    for (const DynamicSymbol& r_debug : finder_.links(*loaded.module).named("_r_debug")) {
      if (!r_debug.address) continue;
      initial = image.search_order(loaded.address_of(*r_debug.address));
      initial.erase(std::ranges::find(initial, loaded.bias), initial.end());
    }
  }
  const auto rank = [&](const Candidate& candidate) { return std::ranges::find(initial, candidate.holder.bias); };
  const std::vector<Candidate> all = candidates;
  std::erase_if(candidates, [&](const Candidate& later) {
    const std::string_view name = later.definition.symbol->name;
    const auto first = std::ranges::find_if(all, [&](const Candidate& other) {
      return other.definition.exported != nullptr && other.definition.symbol->name == name && rank(other) < rank(later);
    });
    if (later.definition.exported == nullptr || first == all.end()) return false;
    diagnostics_.notice(
        fmt::format("{0} in {1} hides the one in {2}, which is not counted; to count it, use --call {2}:{0}",
                    printable(demangle(name)), file_name_of(first->holder), file_name_of(later.holder)));
    return true;
  });
}

/// What the resolver returned, if it has run: the loader stored that in some module's slot.
std::optional<std::uint64_t> ProbePlanner::bound_implementation(const Candidate& ifunc, const ProcessImage& image) {
  const Symbol& symbol = *ifunc.definition.symbol;
  for (const auto& [resolver, slot] : finder_.links(*ifunc.holder.module).ifunc_slots) {
    if (const auto code = resolver == symbol.range.start ? bound_value(slot, ifunc.holder, image) : std::nullopt)
      return code;
  }
  if (ifunc.definition.exported == nullptr) return std::nullopt;
  std::optional<std::uint64_t> from_variable;
  for (const LoadedModule& user : image.modules()) {
    for (const DynamicSymbol& reference : finder_.links(*user.module).named(symbol.name)) {
      if (!binds_to(reference, ifunc.definition)) continue;
      for (const BindingSlot& slot : reference.slots) {
        const auto code = bound_value(slot, user, image);
        // A slot can also lead to a program's PLT. Only the vDSO, which has no file, stands in for the module's code.
        const Module* module = code ? image.site_at(*code)->module : nullptr;
        if (!code || (module != nullptr && module != ifunc.holder.module)) continue;
        if (!slot.is_variable) return code;
        from_variable = code;
      }
    }
  }
  return from_variable;
}

void ProbePlanner::announce(std::size_t function, const Candidate& candidate, const CodeSite& site,
                            const ProcessImage& image) {
  const bool is_another = std::ranges::any_of(
      announced_, [&](const auto& key) { return std::get<0>(key) == function && std::get<1>(key) == site.module; });
  if (!announced_.emplace(function, site.module, site.offset).second) return;
  const std::string& typed = finder_.functions()[function].typed();
  const Module& module = *candidate.holder.module;
  const Symbol& symbol = *candidate.definition.symbol;
  if (is_another) {
    diagnostics_.notice(fmt::format("{} names several functions in {}; all are counted, {} among them", typed,
                                    file_name_of(candidate.holder), printable(demangle(symbol.name))));
  }

  for (const std::string& caveat : entry_caveats(symbol, site, parameters_, times_calls_)) {
    diagnostics_.warn(fmt::format("{} {}", typed, caveat));
  }

  std::set<ElfAddress> entries{symbol.range.start};
  if (symbol.is_ifunc) {
    for (const auto& [resolver, slot] : finder_.links(module).ifunc_slots) {
      if (bound_value(slot, candidate.holder, image) == site.address.value + (site.is_thumb ? 1 : 0))
        entries.insert(resolver);
    }
  }
  std::set<std::string> aliases;
  for (const ElfAddress entry : entries) {
    for (std::string& alias : finder_.aliases(module, entry, symbol)) aliases.insert(std::move(alias));
  }
  if (!aliases.empty()) {
    const std::vector<std::string_view> names(aliases.begin(), aliases.end());
    diagnostics_.notice(fmt::format("{} shares its address in {} with {}, so calls to all of them are counted", typed,
                                    file_name_of(candidate.holder), printable(join(names, ", "))));
  }
}

}  // namespace regprof
