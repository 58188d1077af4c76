// Two threads that write the same bytes share data, which padding cannot cure. Two that write a line one after the
// other may only have been given the same memory by malloc. So a line counts if the writes alternate, and if two of its
// writers have no byte in common.

#include "analysis/fields/shared_lines.h"

#include <algorithm>

#include "analysis/fields/type_layout.h"

namespace regprof::fields {
namespace {

constexpr std::uint64_t kLeastTurns = 3;
constexpr std::uint64_t kLeastWritesOfAThread = 3;
/// These bound memory. A program that streams through its heap has a new line in nearly every sample.
constexpr std::size_t kMostLines = 100'000;
constexpr std::size_t kMostUsesOfALine = 256;

std::uint64_t byte_mask(std::uint32_t offset, std::uint32_t size) {
  return (size >= 64 ? UINT64_MAX : (std::uint64_t{1} << size) - 1) << offset;
}

bool has_disjoint_writers(std::span<const LineUse> uses) {
  struct Writer {
    std::uint64_t bytes = 0;
    std::uint64_t writes = 0;
  };
  absl::flat_hash_map<std::uint32_t, Writer> writers;
  for (const LineUse& use : uses) {
    if (use.writes != 0) writers[use.tid].bytes |= byte_mask(use.offset, use.size);
    writers[use.tid].writes += use.writes;
  }
  absl::erase_if(writers, [](const auto& writer) { return writer.second.writes < kLeastWritesOfAThread; });
  return std::ranges::any_of(writers, [&](const auto& one) {
    return std::ranges::any_of(writers,
                               [&](const auto& other) { return (one.second.bytes & other.second.bytes) == 0; });
  });
}

}  // namespace

void SharedLineFinder::add(const Sample& sample, const SampledAccess& access) {
  if (!sample.origin.pid || !sample.origin.tid) return;
  const std::optional<NearbyWrite>& nearby = access.nearby_write;
  if (nearby && nearby->address && !(access.address && access.writes)) {
    add_use(sample, *nearby->address, nearby->size, nearby->field, true);
  }
  if (!access.address) return;
  if (Line* line = add_use(sample, *access.address, access.size, access.access->row(), access.writes)) ++line->samples;
}

SharedLineFinder::Line* SharedLineFinder::add_use(const Sample& sample, Address address, std::uint32_t bytes,
                                                  std::string_view field, bool writes) {
  const auto offset = static_cast<std::uint32_t>(address.value % kCacheLineBytes);
  const std::pair key(*sample.origin.pid, address - offset);
  if (!lines_.contains(key)) {
    if (!writes) return nullptr;
    // The lines that were seen least make room.
    for (std::uint64_t least = 1; lines_.size() >= (least == 1 ? kMostLines : kMostLines / 2); least *= 2) {
      absl::erase_if(lines_, [&](const auto& line) { return line.second.sightings <= least; });
    }
  }
  Line& line = lines_[key];
  ++line.sightings;
  const std::uint32_t tid = *sample.origin.tid;
  const std::uint32_t size = std::clamp<std::uint32_t>(bytes, 1, kCacheLineBytes - offset);
  if (writes) {
    const std::uint64_t mask = byte_mask(offset, size);
    if (line.last_bytes != 0 && line.last_tid != tid && (line.last_bytes & mask) == 0) ++line.turns;
    line.last_bytes = mask;
    line.last_tid = tid;
  }
  auto use = std::ranges::find_if(line.uses, [&](const LineUse& known) {
    return known.tid == tid && known.offset == offset && known.size == size && known.field == field;
  });
  if (use == line.uses.end()) {
    if (line.uses.size() == kMostUsesOfALine) return &line;
    use = line.uses.insert(use, {tid, offset, size, "", std::string(field)});
  }
  use->comm = sample.comm;
  ++(writes ? use->writes : use->reads);
  return &line;
}

std::vector<SharedLine> SharedLineFinder::finish() const {
  std::vector<SharedLine> shared;
  for (const auto& [key, line] : lines_) {
    if (line.turns < kLeastTurns || !has_disjoint_writers(line.uses)) continue;
    shared.push_back({key.first, key.second, line.samples, line.uses});
    std::ranges::stable_sort(shared.back().uses, {}, [](const LineUse& use) { return std::pair(use.offset, use.tid); });
  }
  return shared;
}

}  // namespace regprof::fields
