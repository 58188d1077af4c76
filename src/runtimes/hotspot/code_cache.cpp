// The code cache is up to three heaps of segments. A heap's segment map has a byte for each segment: zero at the start
// of a block, and otherwise how many segments to go back. A block has a small header, and then its blob.
//
// The VM frees a blob that no stack uses, and puts new code there. So a remembered blob serves a sample only if it has
// been seen in its place after that sample. A blob that is read for the first time may have come since. That is ruled
// out unless classes were unloaded meanwhile, or it has replaced one that was just in use.

#include "runtimes/hotspot/code_cache.h"

#include <algorithm>

#include "base/text/quantity.h"

namespace regprof::hotspot {
namespace {

constexpr std::size_t kMostCachedBytes = 128 << 20;
constexpr std::uint32_t kMostHeaps = 8;
constexpr std::uint64_t kJustInUseNs = 250'000'000;

}  // namespace

CodeCache::CodeCache(const Layout& layout, const TargetMemory& memory, Methods& methods, ScriptPlaces& places)
    : layout_(layout),
      memory_(memory),
      methods_(methods),
      places_(places),
      bounds_{read_pointer(memory, layout.statics.code_low), read_pointer(memory, layout.statics.code_high)} {
  constexpr std::uint32_t kLargestLog2 = 16;
  const Address list = read_pointer(memory, layout.statics.code_heaps);
  const Address pointers = read_pointer(memory, list + layout.array.data);
  const std::uint64_t count = std::min(memory.get<std::uint32_t>(list + layout.array.length).value_or(0), kMostHeaps);
  for (std::uint64_t index = 0; index < count; ++index) {
    const VmObject heap = VmObject::read(memory, read_pointer(memory, pointers + 8 * index), layout.heap.size);
    heaps_.push_back({{heap.pointer(layout.heap.memory + layout.space.low_boundary),
                       heap.pointer(layout.heap.memory + layout.space.high_boundary)},
                      heap.pointer(layout.heap.segment_map + layout.space.low),
                      std::min(heap.u32(layout.heap.log2_segment_size), kLargestLog2)});
  }
}

void CodeCache::begin_sample(std::uint64_t time_ns) {
  time_ns_ = time_ns;
  last_ = nullptr;
  replaced_.clear();
  is_in_doubt_ = false;
  if (bytes_ < kMostCachedBytes) return;
  known_.clear();
  bytes_ = 0;
}

CodeBlob* CodeCache::find(Address address) {
  if (!contains(address)) return nullptr;
  if (last_ == nullptr || !last_->blob.code.contains(address)) {
    last_ = known_at(address);
    if (last_ == nullptr || !is_still_there(*last_)) last_ = read_anew(address);
  }
  is_in_doubt_ |= last_ != nullptr && time_ns_ < last_->since_ns;
  return last_ != nullptr && time_ns_ >= last_->since_ns ? &last_->blob : nullptr;
}

CodeBlob* CodeCache::next_after(const CodeBlob& blob) {
  const Heap* heap = heap_of(blob.start);
  const Address block = blob.start - layout_.block.size;
  const std::uint64_t segments = memory_.get<std::uint32_t>(block + layout_.block.segments).value_or(0);
  const Address next = block + (segments << (heap != nullptr ? heap->log2_segment_size : 0));
  const std::optional<VmObject> header = header_in(next);
  const auto found =
      header ? CodeBlob::read(layout_, memory_, places_, next + layout_.block.size, *header) : std::nullopt;
  return found ? find(found->code.start) : nullptr;
}

const CodeCache::Heap* CodeCache::heap_of(Address address) const {
  const auto heap = std::ranges::find_if(heaps_, [&](const Heap& one) { return one.range.contains(address); });
  return heap != heaps_.end() ? &*heap : nullptr;
}

CodeCache::Known* CodeCache::known_at(Address address) {
  const auto next = known_.upper_bound(address);
  return next != known_.end() && next->second->blob.code.contains(address) ? next->second.get() : nullptr;
}

std::optional<VmObject> CodeCache::header_in(Address block) const {
  VmObject bytes = VmObject::read(memory_, block, layout_.block.size + layout_.nmethod.size);
  if (bytes.size() == 0) return std::nullopt;
  if (bytes.u8(layout_.block.is_used) == 0) return VmObject{};
  bytes.drop_front(layout_.block.size);
  return bytes;
}

bool CodeCache::is_still_there(Known& known) {
  if (known.seen_ns >= time_ns_) return true;
  const std::uint64_t now_ns = monotonic_ns();
  const std::optional<VmObject> header = header_in(known.blob.start - layout_.block.size);
  // A process that has gone cannot have replaced much in its last moments.
  if (!header) return time_ns_ - known.seen_ns < kJustInUseNs;
  if (!known.blob.has_header(layout_, *header)) return false;
  known.seen_ns = now_ns;
  return true;
}

std::optional<Address> CodeCache::block_of(Address address) const {
  constexpr std::uint8_t kFree = 0xff;
  constexpr std::uint64_t kBytesAtOnce = 1024;
  constexpr unsigned kMostHops = 1 << 14;
  const Heap* heap = heap_of(address);
  if (heap == nullptr) return std::nullopt;
  std::uint64_t segment = (address - heap->range.start) >> heap->log2_segment_size;
  std::uint64_t first = UINT64_MAX;
  VmObject map;
  for (unsigned hops = 0; hops < kMostHops; ++hops) {
    if (segment < first) {
      first = segment - std::min(segment, kBytesAtOnce - 1);
      map = VmObject::read(memory_, heap->segment_map + first, segment - first + 1);
    }
    const std::uint8_t back = map.u8(segment - first);
    if (segment - first >= map.size() || back == kFree || back > segment) break;
    if (back == 0) return heap->range.start + (segment << heap->log2_segment_size);
    segment -= back;
  }
  return std::nullopt;
}

CodeCache::Known* CodeCache::read_anew(Address address) {
  if (bytes_ >= 2 * kMostCachedBytes) return nullptr;
  const std::uint64_t now_ns = monotonic_ns();
  const std::optional<Address> block = block_of(address);
  const std::optional<VmObject> header = block ? header_in(*block) : std::nullopt;
  if (!header) return nullptr;
  std::optional<CodeBlob> blob = CodeBlob::read(layout_, memory_, places_, *block + layout_.block.size, *header);
  if (!blob || !blob->code.contains(address)) return nullptr;

  bytes_ += sizeof(Known) + (blob->nmethod ? blob->nmethod->pc_descs.size() * sizeof(Nmethod::PcDesc) : 0);
  auto known = std::make_unique<Known>(Known{std::move(*blob), 0, now_ns});
  const Range<Address> code = known->blob.code;
  if (known->blob.nmethod) known->since_ns = methods_.look_for_unloading();
  for (auto old = known_.upper_bound(code.start); old != known_.end() && old->second->blob.code.start < code.end;) {
    if (old->second->seen_ns + kJustInUseNs > time_ns_) known->since_ns = monotonic_ns();
    replaced_.push_back(std::move(old->second));
    old = known_.erase(old);
  }
  return (known_[code.end] = std::move(known)).get();
}

}  // namespace regprof::hotspot
