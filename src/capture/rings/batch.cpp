#include "capture/rings/batch.h"

#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "perfdata/records/record_codec.h"

namespace regprof {
namespace {

Bytes at_most(Bytes bytes, std::size_t most) { return bytes.first(std::min(bytes.size(), most)); }

/// The user part of a chain is the kernel's guess by frame pointer, so it is set aside where there is a stack to
/// unwind. A precise event keeps its first user entry, which is the ip that fits sp.
void set_user_chain_aside(RawSample& sample, bool is_precise) {
  const Words chain = sample.callchain;
  for (std::size_t index = 0; index + 1 < chain.size(); ++index) {
    if (chain[index] != static_cast<std::uint64_t>(PERF_CONTEXT_USER)) continue;
    sample.callchain = chain.subspan(0, is_precise ? index + 2 : index);
    sample.frame_pointer_chain = chain.subspan(index + 1, chain.size() - index - 1);
    return;
  }
}

/// A clock runs on during the copy, and drops the periods that end in it. A hardware counter is stopped meanwhile.
void weigh_by_cost(RawSample& sample, const perf_event_attr& attr, CopyCost cost) {
  const std::uint64_t counted_ns = is_cpu_clock(attr) && sample.period != 0 ? cost.copy_ns % sample.period : 0;
  sample.period = sample.period * cost.periods - counted_ns;
  sample.periods = cost.periods;
  sample.copy_ns = cost.copy_ns;
}

/// Another profiler that asks for build ids can leave their flag on our mapping records: see build_id_flag_leaks.
void clear_build_id_flag(std::span<std::byte> record) {
  perf_event_header header = record_header(record);
  if (header.type != PERF_RECORD_MMAP2) return;
  header.misc &= static_cast<std::uint16_t>(~PERF_RECORD_MISC_MMAP_BUILD_ID);
  std::memcpy(record.data(), &header, sizeof header);
}

/// Takes the memory of `items`.
template <class Item>
ByteBuffer packed_copy(std::vector<Item>& items) {
  static_assert(std::is_trivially_copyable_v<Item>);
  constexpr int kFastLevel = 1;
  const std::vector<Item> taken = std::exchange(items, {});
  const Bytes plain = std::as_bytes(std::span(taken));
  // Most of this room is never touched.
  const std::size_t room = ZSTD_compressBound(plain.size());
  const auto packed = std::make_unique_for_overwrite<std::byte[]>(room);  // NOLINT(modernize-avoid-c-arrays)
  const std::size_t size = ZSTD_compress(packed.get(), room, plain.data(), plain.size(), kFastLevel);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  return {packed.get(), packed.get() + size};
}

template <class Item>
void unpack_into(std::vector<Item>& items, const ByteBuffer& packed) {
  items.resize(ZSTD_getFrameContentSize(packed.data(), packed.size()) / sizeof(Item));
  if (ZSTD_isError(ZSTD_decompress(items.data(), items.size() * sizeof(Item), packed.data(), packed.size())) != 0)
    throw std::bad_alloc();
}

}  // namespace

void Batch::pack() { packed_ = Packed{packed_copy(bytes_), packed_copy(entries_), packed_copy(regions_)}; }

void Batch::unpack() {
  if (!packed_) return;
  unpack_into(bytes_, packed_->bytes);
  unpack_into(entries_, packed_->entries);
  unpack_into(regions_, packed_->regions);
  packed_.reset();
}

void Batch::note_sample_gap(std::uint64_t start_ns, std::uint64_t end_ns) {
  if (sample_gaps.empty() || start_ns < sample_gaps.back().start || start_ns > sample_gaps.back().end)
    sample_gaps.push_back({start_ns, end_ns});
  sample_gaps.back().end = std::max(sample_gaps.back().end, end_ns);
}

Batch::Extent Batch::append(Bytes bytes) {
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  return {bytes_.size() - bytes.size(), bytes.size()};
}

/// The dump follows the user registers as its size, its bytes and the count of live ones. An empty word stands in.
Batch::Extent Batch::append_without_dump(Bytes bytes, const RawSample& sample) {
  const Bytes registers = sample.user_regs.values.bytes();
  const auto dump_start = static_cast<std::size_t>(registers.data() - bytes.data()) + registers.size();
  const std::size_t start = append(bytes.first(dump_start)).offset;
  ByteWriter out(bytes_);
  out.u64(8);
  out.zeros(8 + 8);
  out.bytes(bytes.subspan(dump_start + 8 + sample.user_stack_capacity + 8));
  out.overwrite(start + offsetof(perf_event_header, size), static_cast<std::uint16_t>(out.offset() - start));
  return {start, out.offset() - start};
}

Batch::Extent Batch::append_slots(Bytes slots, std::uint64_t mask) {
  const std::size_t start = bytes_.size();
  // A mask is a few runs of slots.
  while (mask != 0) {
    const auto first = static_cast<unsigned>(std::countr_zero(mask));
    const auto count = static_cast<unsigned>(std::countr_one(mask >> first));
    append(slots.subspan(std::size_t{8} * first, std::size_t{8} * count));
    mask &= ~std::uint64_t{0} << (first + count);
  }
  return {start, bytes_.size() - start};
}

Batch::Extent Batch::append_regions(std::span<const MemoryRegion> regions, std::size_t most_bytes) {
  constexpr std::size_t kSmallRegionBytes = 256;
  const std::size_t first = regions_.size();
  for (const MemoryRegion& region : regions) {
    const Bytes kept = at_most(region.bytes, std::max(most_bytes, kSmallRegionBytes));
    most_bytes -= std::min(most_bytes, kept.size());
    regions_.push_back({region.start, append(kept), region.record_tag});
  }
  return {first, regions.size()};
}

void Batch::add(const Source& source, Bytes bytes, const Record& decoded, const UserState* state,
                std::size_t most_stack_bytes) {
  Entry entry{.time_ns = decoded.origin.time_ns.value_or(0), .source = source};
  const auto* sample = std::get_if<RawSample>(&decoded.body);
  const bool has_registers = sample != nullptr && !sample->user_regs.values.empty() && !sample->malformed;
  if (has_registers && sample->user_stack_capacity != 0) {
    entry.record = append_without_dump(bytes, *sample);
    entry.has_stack = true;
    entry.stack = append(at_most(sample->user_stack, most_stack_bytes));
    entry.stack_capacity =
        entry.stack.size < sample->user_stack.size() ? entry.stack.size : sample->user_stack_capacity;
  } else {
    entry.record = append(bytes);
    if (!asks_for_build_ids(source.channel->written.attr)) clear_build_id_flag(std::span(bytes_).last(bytes.size()));
  }
  if (state != nullptr) entry.cost = state->cost;
  // A wake-up is a message of the BPF program, to which the kernel adds no registers.
  const bool is_wakeup = sample != nullptr && source.channel->written.role == EventRole::wakeup;
  if ((has_registers || is_wakeup) && state != nullptr && state->stack.size() >= sample->user_stack.size()) {
    const std::uint64_t mask = is_wakeup ? source.channel->delivered->attr.sample_regs_user : sample->user_regs.mask;
    const bool has_all_slots = mask >> (state->registers.size() / 8) == 0;
    if (has_all_slots) entry.registers = append_slots(state->registers, mask);
    // A call has a short dump too. No precise event has patched its registers, so other ones are another call's.
    if (entry.has_stack && has_all_slots &&
        text_of(view(entry.registers)) != text_of(sample->user_regs.values.bytes())) {
      entry.registers = {};
      return entries_.push_back(entry);
    }
    entry.has_stack = true;
    entry.stack = append(at_most(state->stack, most_stack_bytes));
    entry.stack_capacity = entry.stack.size;
    if (most_stack_bytes != 0) entry.regions = append_regions(state->memory, most_stack_bytes - entry.stack.size);
  }
  entries_.push_back(entry);
}

void Batch::sort(std::uint64_t not_before_ns) {
  const auto is_earlier = [](const Entry& left, const Entry& right) { return left.time_ns < right.time_ns; };
  if (!std::is_sorted(entries_.begin(), entries_.end(), is_earlier)) {
    std::stable_sort(entries_.begin(), entries_.end(), is_earlier);
  }
  // The kernel was still writing such a record at that time, so its task had not moved on.
  for (Entry& entry : entries_) entry.time_ns = std::max(entry.time_ns, not_before_ns);
}

void Batch::clear() {
  bytes_.clear();
  entries_.clear();
  regions_.clear();
  horizon_ns = lost_samples = lost_tracking = gap_start_ns = gap_end_ns = 0;
  sample_gaps.clear();
  usage.reset();
  has_left_cgroup = false;
}

void Batch::decode(std::size_t index, Record& record) {
  const Entry& entry = entries_[index];
  const Channel& channel = *entry.source.channel;
  decode_record(view(entry.record), channel.written, std::endian::native, record);
  record.event = channel.delivered;
  record.origin.time_ns = entry.time_ns;
  auto* sample = std::get_if<RawSample>(&record.body);
  if (sample == nullptr) return;

  const perf_event_attr& attr = channel.delivered->attr;
  sample->id = channel.delivered->ids.front();
  sample->time_ns = entry.time_ns;
  if (!sample->has(PERF_SAMPLE_PERIOD)) sample->period = attr.sample_period;
  sample->fields |= PERF_SAMPLE_PERIOD;
  weigh_by_cost(*sample, attr, entry.cost);
  if (attr.sample_stack_user != 0) set_user_chain_aside(*sample, attr.precise_ip != 0);
  if (channel.takes_stack_by_bpf) sample->fields |= PERF_SAMPLE_STACK_USER;
  if (entry.registers.size != 0) sample->user_regs.values = Words(view(entry.registers), std::endian::native);
  if (!entry.has_stack) return;
  sample->user_stack = view(entry.stack);
  sample->user_stack_capacity = entry.stack_capacity;
  decoded_regions_.clear();
  for (const Region& region : std::span(regions_).subspan(entry.regions.offset, entry.regions.size)) {
    decoded_regions_.push_back({region.start, view(region.bytes), region.record_tag});
  }
  sample->memory = decoded_regions_;
}

}  // namespace regprof
