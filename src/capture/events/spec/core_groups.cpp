#include "capture/events/spec/core_groups.h"

#include <algorithm>

namespace regprof {
namespace {

/// The event select and the unit mask, by which the kernel too recognises Intel's special events.
constexpr std::uint64_t kIntelEventCodeMask = 0xffff;

std::uint32_t pmu_type_of(const perf_event_attr& attr) {
  const std::uint32_t named = pmu_type_in_config(attr);
  return named != 0 ? named : attr.type;
}

bool is_named_event(const perf_event_attr& attr, const PmuFolder& pmu, std::string_view name) {
  const std::optional<perf_event_attr> named = attr.type == pmu.type() ? pmu.event_attr(name) : std::nullopt;
  return named && ((named->config ^ attr.config) & kIntelEventCodeMask) == 0;
}

/// From Sapphire Rapids and Alder Lake's big cores on, load latency is right only while mem-loads-aux, whose own count
/// means nothing, runs ahead of it in its group. sysfs lists that event only on such cores.
void add_load_latency_leader(EventGroup& group, const PmuFolder& pmu) {
  const auto is_load_latency = [&](const Event& event) { return is_named_event(event.attr, pmu, "mem-loads"); };
  const auto loads = std::ranges::find_if(group.events, is_load_latency);
  std::optional<perf_event_attr> auxiliary =
      loads != group.events.end() ? pmu.event_attr("mem-loads-aux") : std::nullopt;
  if (!auxiliary) return;
  group.auxiliary_leader = auxiliary;
  // `perf mem` writes the leader out, and so do people who have learnt from it.
  std::erase_if(group.events, [&](const Event& event) { return is_named_event(event.attr, pmu, "mem-loads-aux"); });
}

void give_needed_leader(EventGroup& group, std::span<const PmuFolder> pmus) {
  for (const PmuFolder& pmu : pmus) {
    add_load_latency_leader(group, pmu);
    // Intel's top-down metrics must follow `slots`, which cannot sample while it leads them.
    if (group.events.size() > 1 && is_named_event(group.events.front().attr, pmu, "slots")) group.sampler = 1;
  }
}

}  // namespace

std::uint32_t pmu_type_in_config(const perf_event_attr& attr) {
  const bool is_generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
  return is_generic ? static_cast<std::uint32_t>(attr.config >> 32) : 0;
}

perf_event_attr without_pmu_type_in_config(perf_event_attr attr) {
  if (pmu_type_in_config(attr) != 0) attr.config &= UINT32_MAX;
  return attr;
}

std::vector<const PmuFolder*> hybrid_core_pmus(std::span<const PmuFolder> pmus) {
  std::vector<const PmuFolder*> core_pmus;
  for (const PmuFolder& pmu : pmus) {
    if (!pmu.cpus().empty()) core_pmus.push_back(&pmu);
  }
  if (core_pmus.size() < 2) core_pmus.clear();
  return core_pmus;
}

std::vector<EventGroup> fit_to_cores(const EventGroup& written, std::span<const PmuFolder> pmus) {
  const std::vector<const PmuFolder*> core_pmus = hybrid_core_pmus(pmus);
  const auto core_pmu_of = [&](const Event& event) {
    const auto found = std::ranges::find(core_pmus, pmu_type_of(event.attr), &PmuFolder::type);
    return found != core_pmus.end() ? *found : nullptr;
  };
  std::vector<EventGroup> groups;
  for (const PmuFolder* pmu : core_pmus) {
    if (std::ranges::count(written.events, pmu, core_pmu_of) == 0) continue;
    EventGroup& group = groups.emplace_back(written);
    group.core_pmu = *pmu;
    std::erase_if(group.events,
                  [&](const Event& event) { return core_pmu_of(event) != nullptr && core_pmu_of(event) != pmu; });
  }
  if (groups.empty()) groups.push_back(written);
  for (EventGroup& group : groups) give_needed_leader(group, pmus);
  return groups;
}

}  // namespace regprof
