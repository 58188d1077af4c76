#include "perfdata/records/event_names.h"

#include <fmt/format.h>

#include <array>
#include <span>

#include "base/text/text.h"

namespace regprof {
namespace {

// Each table is indexed by the kernel's number. An entry lists a thing's spellings, the usual one first.
using Spellings = std::span<const std::string_view>;

constexpr auto kHardwareEvents = std::to_array<std::string_view>(
    {"cycles cpu-cycles", "instructions", "cache-references", "cache-misses", "branches branch-instructions",
     "branch-misses", "bus-cycles", "stalled-cycles-frontend idle-cycles-frontend",
     "stalled-cycles-backend idle-cycles-backend", "ref-cycles"});
constexpr auto kSoftwareEvents = std::to_array<std::string_view>(
    {"cpu-clock", "task-clock", "page-faults faults", "context-switches cs", "cpu-migrations migrations",
     "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches"});
constexpr auto kCaches = std::to_array<std::string_view>(
    {"L1-dcache l1-data l1-d l1d", "L1-icache l1-instruction l1-i l1i", "LLC l2", "dTLB d-tlb data-tlb",
     "iTLB i-tlb instruction-tlb", "branch bpu btb bpc", "node"});
constexpr auto kCacheOperations = std::to_array<std::string_view>(
    {"load loads read", "store stores write", "prefetch prefetches speculative-read speculative-load"});
constexpr auto kCacheResults = std::to_array<std::string_view>({"refs reference ops access", "misses miss"});

/// Takes one of the table's spellings, and the dash after it, off the front of `text`, which is in lower case.
std::optional<std::uint64_t> take_spelling(std::string_view& text, Spellings table) {
  for (std::size_t number = 0; number < table.size(); ++number) {
    for (const std::string_view spelling : split(table[number], ' ')) {
      if (!text.starts_with(lower_case(spelling))) continue;
      const std::string_view rest = text.substr(spelling.size());
      if (!rest.empty() && (rest.front() != '-' || rest.size() == 1)) continue;
      text = rest.substr(rest.empty() ? 0 : 1);
      return number;
    }
  }
  return std::nullopt;
}

std::optional<std::uint64_t> whole_spelling(std::string_view text, Spellings table) {
  const std::optional<std::uint64_t> number = take_spelling(text, table);
  return text.empty() ? number : std::nullopt;
}

std::string cache_event_name(std::uint64_t config) {
  const std::uint64_t cache = config & 0xff;
  const std::uint64_t operation = config >> 8 & 0xff;
  const std::uint64_t result = config >> 16;
  if (cache >= kCaches.size() || operation >= kCacheOperations.size() || result >= kCacheResults.size()) return {};
  const std::string_view cache_name = split(kCaches[cache], ' ').front();
  const std::vector<std::string_view> verbs = split(kCacheOperations[operation], ' ');
  if (result == PERF_COUNT_HW_CACHE_RESULT_MISS) return fmt::format("{}-{}-misses", cache_name, verbs[0]);
  return fmt::format("{}-{}", cache_name, verbs[1]);
}

std::string usual_spelling(Spellings table, std::uint64_t number) {
  return number < table.size() ? std::string(split(table[number], ' ').front()) : std::string();
}

std::string name_without_modifiers(const perf_event_attr& attr) {
  // On a hybrid CPU the upper half says which PMU.
  const std::uint64_t generic = attr.config & PERF_HW_EVENT_MASK;
  switch (attr.type) {
    case PERF_TYPE_HARDWARE: return usual_spelling(kHardwareEvents, generic);
    case PERF_TYPE_SOFTWARE: return usual_spelling(kSoftwareEvents, attr.config);
    case PERF_TYPE_HW_CACHE: return cache_event_name(generic);
    case PERF_TYPE_RAW: return fmt::format("r{:x}", attr.config);
    case PERF_TYPE_TRACEPOINT: return fmt::format("tracepoint/config={}/", attr.config);
    case PERF_TYPE_BREAKPOINT: return fmt::format("mem:{:#x}", attr.bp_addr);
    default: return {};
  }
}

}  // namespace

std::optional<EventCode> find_generic_event(std::string_view name) {
  const std::string lowered = lower_case(name);
  if (const auto config = whole_spelling(lowered, kHardwareEvents)) return EventCode{PERF_TYPE_HARDWARE, *config};
  if (const auto config = whole_spelling(lowered, kSoftwareEvents)) return EventCode{PERF_TYPE_SOFTWARE, *config};
  std::string_view rest = lowered;
  const std::optional<std::uint64_t> cache = take_spelling(rest, kCaches);
  const std::uint64_t operation = take_spelling(rest, kCacheOperations).value_or(PERF_COUNT_HW_CACHE_OP_READ);
  const std::uint64_t result = take_spelling(rest, kCacheResults).value_or(PERF_COUNT_HW_CACHE_RESULT_ACCESS);
  if (!cache || !rest.empty()) return std::nullopt;
  return EventCode{PERF_TYPE_HW_CACHE, *cache | operation << 8 | result << 16};
}

std::string usual_event_name(std::string_view name) {
  const std::optional<EventCode> code = find_generic_event(name);
  if (!code) return std::string(name);
  perf_event_attr attr{};
  attr.type = code->type;
  attr.config = code->config;
  const std::string usual = name_from_attr(attr);
  return usual.substr(0, usual.find(':'));
}

std::vector<std::string> generic_event_names() {
  std::vector<std::string> names;
  for (const Spellings table : {Spellings(kHardwareEvents), Spellings(kSoftwareEvents)}) {
    for (std::size_t number = 0; number < table.size(); ++number) names.push_back(usual_spelling(table, number));
  }
  for (std::uint64_t cache = 0; cache < kCaches.size(); ++cache) {
    for (std::uint64_t operation = 0; operation < kCacheOperations.size(); ++operation) {
      names.push_back(cache_event_name(cache | operation << 8));
      names.push_back(cache_event_name(cache | operation << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16));
    }
  }
  return names;
}

std::string name_from_attr(const perf_event_attr& attr) {
  std::string name = name_without_modifiers(attr);
  if (name.empty()) name = fmt::format("pmu{}/config={:#x}/", attr.type, attr.config);

  std::string modifiers;
  if (attr.exclude_kernel != 0 || attr.exclude_user != 0) {
    if (attr.exclude_kernel == 0) modifiers += 'k';
    if (attr.exclude_user == 0) modifiers += 'u';
    if (attr.exclude_hv == 0) modifiers += 'h';
  }
  modifiers.append(attr.precise_ip, 'p');
  if (attr.exclude_host != 0) modifiers += 'G';
  if (modifiers.empty()) return name;
  return name + (name.ends_with('/') ? "" : ":") + modifiers;
}

}  // namespace regprof
