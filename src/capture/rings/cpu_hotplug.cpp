#include "capture/rings/cpu_hotplug.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/text/quantity.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

constexpr std::uint64_t kLookIntervalNs = 100'000'000;

/// A CPU is listed as online a moment before perf is ready for it.
bool takes_events(int cpu) { return open_perf_event(software_event(PERF_COUNT_SW_DUMMY), {}, cpu) || errno != ENODEV; }

}  // namespace

CpuGenerations online_cpu_generations() {
  CpuGenerations generations;
  for (const int cpu : online_cpus()) {
    // The kernel removes this folder when the CPU goes offline, and the one that it makes later has a new inode.
    struct stat topology{};
    stat(fmt::format("/sys/devices/system/cpu/cpu{}/topology", cpu).c_str(), &topology);
    generations[cpu] = topology.st_ino;
  }
  return generations;
}

bool CpuHotplug::update() {
  if (monotonic_ns() < next_look_ns_) return false;
  next_look_ns_ = monotonic_ns() + kLookIntervalNs;
  const CpuGenerations online = online_cpu_generations();
  std::erase_if(known_, [&](const auto& cpu) { return !online.contains(cpu.first); });
  bool was_untracked = false;
  for (const auto& [cpu, generation] : online) {
    const auto known = known_.find(cpu);
    if ((known != known_.end() && known->second == generation) || !takes_events(cpu)) continue;
    known_[cpu] = generation;
    const bool is_new = std::ranges::count(rings_, cpu, &CpuRings::cpu) == 0;
    std::optional<CpuRings> new_rings = is_new ? map_rings_of_added_cpu(cpu, rings_) : std::nullopt;
    was_untracked |= is_new || events_.is_cpu_wide();
    if (is_new && !new_rings) {
      diagnostics_.warn(fmt::format("CPU {} has come online, and is not sampled: no memory can be locked for it", cpu));
      continue;
    }
    events_.open_on_online_cpu(cpu, std::move(new_rings));
    diagnostics_.notice(fmt::format("CPU {} has come online, and is sampled {}", cpu, is_new ? "too" : "again"));
  }
  return was_untracked;
}

}  // namespace regprof
