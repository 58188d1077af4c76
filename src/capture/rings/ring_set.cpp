#include "capture/rings/ring_set.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "base/text/quantity.h"
#include "capture/rings/ring_plan.h"
#include "capture/target/procfs.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = kKiB * kKiB;
constexpr std::size_t kLargestRing = 1024 * kMiB;
constexpr std::size_t kLargestDefaultRing = 32 * kMiB;
constexpr std::size_t kAllDefaultRings = 512 * kMiB;
constexpr std::string_view kMoreLockedMemory = "Raise `ulimit -l` or the sysctl kernel.perf_event_mlock_kb.";

bool is_sampled(int cpu, const CaptureOptions& options) {
  return options.cpus.empty() || options.off_cpu || std::ranges::count(options.cpus, cpu) != 0;
}

/// The sampled CPUs come first, and of them those that we may run on, since a command inherits that.
std::vector<int> cpus_by_need(const CaptureOptions& options) {
  std::vector<int> cpus = online_cpus();
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::ranges::stable_partition(cpus, [&](int cpu) { return CPU_ISSET(static_cast<std::size_t>(cpu), &allowed); });
  std::ranges::stable_partition(cpus, [&](int cpu) { return is_sampled(cpu, options); });
  return cpus;
}

std::size_t least_locked_bytes(std::size_t cpu_count) {
  return cpu_count * RingSizes{smallest_ring_bytes(), smallest_ring_bytes()}.locked_bytes();
}

/// Without CAP_IPC_LOCK, the kernel grants an allowance for each CPU, which all of a user's processes share, and beyond
/// that each process's own limit. Enough of the allowance is left for a second recorder to start.
std::size_t lockable_bytes() {
  const std::size_t cpu_count = online_cpus().size();
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  const std::size_t own = std::min<rlim_t>(limit.rlim_cur, SIZE_MAX / 4);
  const std::size_t shared =
      static_cast<std::size_t>(kernel_setting("perf_event_mlock_kb").value_or(516)) * kKiB * cpu_count;
  const std::size_t left_for_another = least_locked_bytes(cpu_count) - std::min(own, least_locked_bytes(cpu_count));
  return own + shared - std::min(shared, left_for_another);
}

/// Room for about an eighth of a second, which is longer than a busy machine keeps the reader waiting.
std::size_t wanted_ring_bytes(const CaptureOptions& options, bool uses_bpf, std::size_t cpu_count) {
  if (options.ring_bytes != 0)
    return std::bit_ceil(std::clamp(options.ring_bytes, smallest_ring_bytes(), kLargestRing));
  const bool comes_in_bursts = options.period || options.off_cpu || !options.calls.empty();
  const std::size_t rate = comes_in_bursts ? 100'000 : std::min<std::size_t>(options.frequency_hz.value_or(999), kMiB);
  std::size_t sample_bytes = kKiB;
  // A dump takes its full size in the ring however little is live. BPF's stacks are mostly small, but some are huge.
  if (options.call_graph == CallGraph::dwarf) sample_bytes += uses_bpf ? 128 * kKiB : 64 * kKiB;
  const std::size_t needed = std::bit_ceil(rate * sample_bytes * std::max<std::size_t>(options.events.size(), 1) / 8);
  // Calls come faster than any clock, and each of them counts.
  const std::size_t largest = options.calls.empty() ? kLargestDefaultRing : 2 * kLargestDefaultRing;
  const std::size_t most = std::clamp(std::bit_floor(kAllDefaultRings / cpu_count), kMiB, largest);
  return std::min(std::max(needed, uses_bpf ? 8 * kMiB : kMiB), most);
}

/// Empty if they do not all fit.
std::vector<CpuRings> try_rings(const std::vector<int>& cpus, const std::vector<RingSizes>& plan) {
  std::vector<CpuRings> rings;
  for (std::size_t index = 0; index < plan.size(); ++index) {
    const auto [sample_bytes, tracking_bytes] = plan[index];
    // A mapping record wakes the reader at once, so that the file is opened while its process still lives.
    rings.push_back({.cpu = cpus[index],
                     .samples = PerfRing::map(cpus[index], sample_bytes, sample_bytes / 8),
                     .tracking = PerfRing::map(cpus[index], tracking_bytes, 1)});
    if (!rings.back().samples || !rings.back().tracking) return {};
  }
  return rings;
}

/// The first `sampled` of the CPUs want `wanted_bytes`. Empty if not even the smallest rings can be locked.
std::vector<CpuRings> map_largest_rings(const std::vector<int>& cpus, std::size_t sampled, std::size_t wanted_bytes) {
  const std::size_t limit = lockable_bytes();
  const std::size_t least = least_locked_bytes(cpus.size());
  // Privilege lifts the limit, and the user's other recordings count against it, so only trying tells what is left.
  for (std::size_t budget = SIZE_MAX;;) {
    const std::vector<RingSizes> plan = plan_rings(cpus.size(), sampled, wanted_bytes, budget);
    if (std::vector<CpuRings> rings = try_rings(cpus, plan); !rings.empty() || budget == least) return rings;
    std::size_t tried = 0;
    for (const RingSizes& sizes : plan) tried += sizes.locked_bytes();
    if (tried / 4 > limit) {
      budget = tried / 2;
    } else {
      budget = tried > limit ? limit : tried / 4 * 3;
    }
    budget = std::max(budget, least);
  }
}

}  // namespace

std::vector<CpuRings> map_rings(const CaptureOptions& options, bool uses_bpf, Diagnostics& diagnostics) {
  const std::vector<int> cpus = cpus_by_need(options);
  const auto sampled =
      static_cast<std::size_t>(std::ranges::count_if(cpus, [&](int cpu) { return is_sampled(cpu, options); }));
  const std::size_t wanted = wanted_ring_bytes(options, uses_bpf, std::max<std::size_t>(sampled, 1));
  std::vector<CpuRings> rings = map_largest_rings(cpus, sampled, wanted);
  if (rings.empty()) {
    throw Error("the locked-memory limit leaves no room for ring buffers", std::string(kMoreLockedMemory));
  }
  const std::size_t bytes = typical_ring_bytes(rings, options);
  if (bytes < wanted && (options.ring_bytes != 0 || bytes < kMiB)) {
    diagnostics.notice(fmt::format(
        "the locked-memory limit allows rings of only {}, so deep stacks are cut and samples may be lost. {}",
        format_size(bytes), kMoreLockedMemory));
  }
  return rings;
}

std::optional<CpuRings> map_rings_of_added_cpu(int cpu, const std::vector<CpuRings>& others) {
  std::size_t wanted = 0;
  for (const CpuRings& rings : others) wanted = std::max(wanted, rings.samples->size());
  std::vector<CpuRings> rings = map_largest_rings({cpu}, 1, wanted);
  if (rings.empty()) return std::nullopt;
  return std::move(rings.front());
}

std::size_t typical_ring_bytes(const std::vector<CpuRings>& rings, const CaptureOptions& options) {
  std::vector<std::size_t> sizes;
  for (const CpuRings& each : rings) {
    if (is_sampled(each.cpu, options)) sizes.push_back(each.samples->size());
  }
  std::ranges::sort(sizes);
  return sizes.empty() ? smallest_ring_bytes() : sizes[(sizes.size() - 1) / 2];
}

}  // namespace regprof
