#include "stream/module_evictor.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/text/quantity.h"
#include "binary/find/proc_maps.h"

namespace regprof {
namespace {

constexpr std::uint64_t kCollectionIntervalNs = 500'000'000;
constexpr std::uint64_t kUnmapCheckIntervalNs = 1'000'000'000;
/// Samples trail a task's EXIT record.
constexpr std::uint64_t kKeptAfterExitNs = 500'000'000;
constexpr std::uint64_t kKeptUnusedNs = 10'000'000'000;
constexpr std::size_t kMostUnusedModules = 64;

}  // namespace

void ModuleEvictor::observe(const MmapRecord& mapping) {
  // The process has put code there since, perhaps the same file again.
  std::erase_if(unmappings_, [&](const Unmapping& gone) {
    return gone.pid == mapping.pid && gone.range.start < mapping.range.end && mapping.range.start < gone.range.end;
  });
}

std::vector<std::shared_ptr<const Module>> ModuleEvictor::collect(std::uint64_t time_ns) {
  if (time_ns - collected_ns_ < kCollectionIntervalNs) return {};
  collected_ns_ = time_ns;
  processes_.unmap_exited(time_ns - kKeptAfterExitNs);
  apply_unmappings(time_ns);
  if (unmappings_.empty() && time_ns - looked_ns_ >= kUnmapCheckIntervalNs) {
    looked_ns_ = time_ns;
    look_for_unmapped_files();
  }

  absl::flat_hash_set<const Module*> mapped;
  for (const auto& [pid, process] : processes_.processes()) {
    for (const AddressSpace::ModuleUse& use : process.space->modules()) mapped.insert(use.module);
  }
  std::vector<std::shared_ptr<const Module>> unused = modules_.evictable();
  absl::erase_if(unused_since_ns_, [&](const auto& entry) { return mapped.contains(entry.first); });
  std::erase_if(unused, [&](const auto& module) { return mapped.contains(module.get()); });
  for (const auto& module : unused) unused_since_ns_.try_emplace(module.get(), time_ns);
  std::ranges::stable_sort(unused, std::greater{}, [&](const auto& module) { return unused_since_ns_[module.get()]; });

  std::size_t kept = 0;
  std::erase_if(unused, [&](const auto& module) {
    const bool stays = kept < kMostUnusedModules && time_ns - unused_since_ns_[module.get()] < kKeptUnusedNs &&
                       !modules_.was_unlinked(*module, std::nullopt);
    kept += stays ? 1 : 0;
    return stays;
  });
  for (const auto& module : unused) unused_since_ns_.erase(module.get());
  return unused;
}

void ModuleEvictor::look_for_unmapped_files() {
  absl::flat_hash_map<const Module*, bool> verdicts;
  for (const auto& entry : processes_.processes()) {
    const std::uint32_t pid = entry.first;
    const auto was_unlinked = [&](const Module* module) {
      const auto [verdict, is_new] = verdicts.try_emplace(module);
      if (is_new) verdict->second = modules_.was_unlinked(*module, pid);
      return verdict->second;
    };
    const AddressSpace& space = *entry.second.space;
    if (std::ranges::none_of(space.modules(), was_unlinked, &AddressSpace::ModuleUse::module)) continue;
    const std::optional<std::vector<Range<Address>>> code = executable_ranges(pid);
    if (!code) continue;
    for (const Mapping& mapping : space.mappings()) {
      const auto next = std::ranges::upper_bound(*code, mapping.range.start, {}, &Range<Address>::end);
      const bool is_gone = next == code->end() || next->start >= mapping.range.end;
      if (is_gone && was_unlinked(mapping.module)) unmappings_.push_back({monotonic_ns(), pid, mapping.range});
    }
  }
}

void ModuleEvictor::apply_unmappings(std::uint64_t time_ns) {
  for (; !unmappings_.empty() && unmappings_.front().time_ns <= time_ns; unmappings_.pop_front()) {
    processes_.unmap(unmappings_.front().pid, unmappings_.front().range);
  }
}

}  // namespace regprof
