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

/// The kernel raises a semaphore in the first writable mapping of its file offset. lld and mold pack the RELRO segment
/// into the same page of the file, so that is the wrong mapping until the loader has made it read-only. It has by the
/// time that it calls the module's .init, which is returned in that case.
std::optional<CodeSite> stop_before_raising(const UsdtProbe& probe, const CodeSite& site, const LoadedModule& loaded,
                                            const ProcessImage& image) {
  const std::optional<Address> raised =
      site.semaphore ? image.first_writable_copy(site, *site.semaphore) : std::nullopt;
  const ElfSection* init = loaded.module->elf()->find_section(".init");
  if (!raised || raised == loaded.address_of(probe.semaphore.value()) || init == nullptr) return std::nullopt;
  return image.site_at(loaded.address_of(init->range.start).value);
}

}  // namespace

std::vector<Watch> UsdtFinder::watches(const UsdtName& wanted, std::size_t function, const ProcessImage& image) {
  std::vector<Watch> found;
  for (const LoadedModule& loaded : image.modules()) {
    const ElfFile& elf = *loaded.module->elf();
    const auto [entry, is_new] = probes_.try_emplace(loaded.module);
    if (is_new) entry->second = usdt_probes(elf);
    for (const UsdtProbe& probe : entry->second) {
      if (probe.name != wanted.name || probe.provider != wanted.provider) continue;
      std::optional<CodeSite> site = image.site_at(loaded.address_of(probe.address).value);
      if (!site || site->module != loaded.module || !is_wanted_module(wanted, *loaded.module)) continue;
      if (probe.semaphore) site->semaphore = elf.offset_of(*probe.semaphore);
      const std::optional<CodeSite> stop = stop_before_raising(probe, *site, loaded, image);
      const Watch watch = stop ? Watch{WatchKind::loader, 0, *stop, true} : Watch{WatchKind::call, function, *site};
      if (found.empty() || found.back().site.address != watch.site.address) found.push_back(watch);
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
