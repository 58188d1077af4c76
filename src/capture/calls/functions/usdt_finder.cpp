#include "capture/calls/functions/usdt_finder.h"

#include <fmt/format.h>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "capture/calls/functions/function_finder.h"

namespace regprof {
namespace {

/// A probe's module is typed as a function's is.
bool is_wanted_module(const UsdtName& wanted, const Module& module) {
  return wanted.module.empty() || FunctionName(wanted.module + ":probe").matches_module(module.path());
}

}  // namespace

std::vector<CodeSite> UsdtFinder::sites(const UsdtName& wanted, const ProcessImage& image) {
  std::vector<CodeSite> found;
  for (const LoadedModule& loaded : image.modules()) {
    const ElfFile& elf = *loaded.module->elf();
    const auto [entry, is_new] = probes_.try_emplace(loaded.module);
    if (is_new) entry->second = usdt_probes(elf);
    for (const UsdtProbe& probe : entry->second) {
      if (probe.name != wanted.name || probe.provider != wanted.provider) continue;
      std::optional<CodeSite> site = image.site_at(loaded.address_of(probe.address).value);
      if (!site || site->module != loaded.module || !is_wanted_module(wanted, *loaded.module)) continue;
      if (!found.empty() && found.back().address == site->address) continue;
      if (probe.semaphore) site->semaphore = elf.offset_of(*probe.semaphore);
      found.push_back(*site);
    }
  }
  return found;
}

Error UsdtFinder::missing_probe(const UsdtName& wanted, std::string_view typed) const {
  constexpr std::size_t kMostListed = 8;
  std::set<std::string> names;
  std::set<std::string_view> files;
  for (const auto& [module, probes] : probes_) {
    if (!probes.empty()) files.insert(base_name(module->path()));
    if (!is_wanted_module(wanted, *module)) continue;
    for (const UsdtProbe& probe : probes) names.insert(fmt::format("{}:{}", probe.provider, probe.name));
  }
  const std::string cause = fmt::format("the target has no probe '{}'", typed);
  if (files.empty()) return Error(cause, "None of its files has USDT probes. They need a build with <sys/sdt.h>.");
  const std::string where = printable(join(std::vector(files.begin(), files.end()), ", "));
  if (names.empty()) return Error(cause, fmt::format("Its probes are in: {}.", where));

  const std::vector<std::string_view> all(names.begin(), names.end());
  std::vector<std::string_view> nearest = nearest_names(fmt::format("{}:{}", wanted.provider, wanted.name), all, 5);
  // The provider is the part that people must guess.
  if (nearest.empty()) nearest = nearest_names(wanted.name, all, 5);
  const auto listed = [](std::span<const std::string_view> some) { return "usdt:" + printable(join(some, ", usdt:")); };
  if (!nearest.empty()) return Error(cause, fmt::format("The nearest names are: {}.", listed(nearest)));
  if (all.size() <= kMostListed) return Error(cause, fmt::format("Its probes are: {}.", listed(all)));
  return Error(cause, fmt::format("Its probes include {}. `readelf -n` on {} lists them all.",
                                  listed(std::span(all).first(kMostListed)), where));
}

}  // namespace regprof
