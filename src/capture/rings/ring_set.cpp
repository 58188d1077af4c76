#include "capture/rings/ring_set.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/text/quantity.h"
#include "capture/target/procfs.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = kKiB * kKiB;
constexpr std::size_t kSmallestRing = 32 * kKiB;
constexpr std::size_t kLargestRing = 1024 * kMiB;
constexpr std::size_t kLargestDefaultRing = 32 * kMiB;
constexpr std::size_t kAllDefaultRings = 512 * kMiB;
constexpr std::string_view kMoreLockedMemory = "Raise `ulimit -l` or the sysctl kernel.perf_event_mlock_kb.";

std::size_t smallest_ring() { return std::max(kSmallestRing, static_cast<std::size_t>(getpagesize())); }

/// Room for about an eighth of a second, which is longer than a busy machine keeps the reader waiting.
std::size_t wanted_ring_bytes(const CaptureOptions& options, bool uses_bpf, std::size_t cpu_count) {
  if (options.ring_bytes != 0) return std::bit_ceil(std::clamp(options.ring_bytes, smallest_ring(), kLargestRing));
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
std::vector<CpuRings> try_rings(const std::vector<int>& cpus, std::size_t bytes) {
  std::vector<CpuRings> rings;
  for (const int cpu : cpus) {
    // A mapping record wakes the reader at once, so that the file is opened while its process still lives.
    rings.push_back({.cpu = cpu,
                     .samples = PerfRing::map(cpu, bytes, bytes / 8),
                     .tracking = PerfRing::map(cpu, std::clamp(bytes / 16, smallest_ring(), 2 * kMiB), 1)});
    if (!rings.back().samples || !rings.back().tracking) return {};
  }
  return rings;
}

}  // namespace

std::vector<CpuRings> map_rings(const CaptureOptions& options, bool uses_bpf, Diagnostics& diagnostics) {
  const std::vector<int> cpus = online_cpus();
  const std::size_t wanted = wanted_ring_bytes(options, uses_bpf, cpus.size());
  // The user's other recordings count against the limit too, so only trying tells what is left.
  for (std::size_t bytes = wanted; bytes >= smallest_ring(); bytes /= 2) {
    std::vector<CpuRings> rings = try_rings(cpus, bytes);
    if (rings.empty()) continue;
    if (bytes < wanted && (options.ring_bytes != 0 || bytes < kMiB)) {
      diagnostics.notice(fmt::format("the locked-memory limit allows rings of only {}, so samples may be lost. {}",
                                     format_size(bytes), kMoreLockedMemory));
    }
    return rings;
  }
  throw Error("the locked-memory limit leaves no room for ring buffers", std::string(kMoreLockedMemory));
}

}  // namespace regprof
