#include "capture/rings/stack_joiner.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "capture/bpf/bpf_capture.h"
#include "capture/bpf/protocol.h"
#include "runtimes/interpreters/bpf_record.h"

namespace regprof {
namespace {

/// The program runs within the sample's own interrupt. What is much older was for a sample that was never written.
constexpr std::uint64_t kMostJoinDelayNs = 100'000'000;

}  // namespace

void StackJoiner::Region::add(std::uint64_t address, Bytes page) {
  const std::uint64_t offset = address - start;
  if (offset < bytes.size() || offset > kMostBpfStackBytes) return;
  bytes.resize(offset, kUnreadable);
  bytes.insert(bytes.end(), page.begin(), page.end());
}

StackJoiner::Region& StackJoiner::begin_region(std::uint64_t start) {
  if (region_count_ == regions_.size()) regions_.emplace_back();
  Region& region = regions_[region_count_++];
  region.start = start;
  region.bytes.clear();
  region.record_tag = 0;
  return region;
}

void StackJoiner::take(const RawSample& message) {
  ByteReader in(message.raw_data);
  const std::uint32_t kind = in.u32();
  const std::uint32_t size = in.u32();
  const std::uint64_t address = in.u64();
  if (kind == STACK_HEAD) {
    const Bytes registers = in.bytes(sizeof stack_head::registers);
    registers_.assign(registers.begin(), registers.end());
    region_count_ = 0;
    cost_ = {};
    const std::uint64_t code_address = in.u64();
    const Bytes code = in.bytes(sizeof stack_head::code);
    if (size != 0) begin_region(address - size).add(address - size, in.bytes(size));
    if (code_address != 0) begin_region(code_address).add(code_address, code);
    has_head_ = in.ok();
    served_ids_.clear();
    tid_ = message.tid;
    time_ns_ = message.time_ns;
    stack_.start = address;
    stack_.bytes.clear();
    return;
  }
  if (kind == COPY_COST) {
    if (message.tid == tid_) cost_ = {std::max(size, 1U), address};
    return;
  }
  if (kind == VARIABLE_RECORD) received_bytes_ += size;
  if (kind == RUNTIME_RECORD || kind == VARIABLE_RECORD) {
    if (!has_head_ || message.tid != tid_) return;
    Region& record = begin_region(0);
    record.record_tag = static_cast<std::uint32_t>(address);
    record.add(0, in.bytes(size));
    return;
  }

  received_bytes_ += size;
  if (!has_head_ || message.tid != tid_) return;
  if (kind == FRAME_RECORD) {
    if (region_count_ == 0 || regions_[region_count_ - 1].record_tag != FRAMES_TAG)
      begin_region(0).record_tag = FRAMES_TAG;
    Region& record = regions_[region_count_ - 1];
    return record.add(record.bytes.size(), in.bytes(size));
  }
  if (kind == REGION_FIRST_PAGE) begin_region(address);
  if (kind == STACK_PAGE) {
    stack_.add(address, in.bytes(size));
  } else if (region_count_ != 0) {
    regions_[region_count_ - 1].add(address, in.bytes(size));
  }
}

const UserState* StackJoiner::state_for(const RawSample& sample) {
  // A uprobe's program runs once for all the events on it, as when memcpy and memmove are both recorded.
  const bool is_same_hit =
      served_ids_.empty() || (sample.ip == served_ip_ && std::ranges::count(served_ids_, sample.id) == 0);
  has_head_ &= is_same_hit && sample.tid == tid_ && sample.time_ns <= time_ns_ + kMostJoinDelayNs;
  if (!has_head_) return nullptr;
  served_ids_.push_back(sample.id);
  served_ip_ = sample.ip;
  views_.clear();
  for (const Region& region : std::span(regions_).first(region_count_))
    views_.push_back({{region.start}, region.bytes, region.record_tag});
  state_ = {registers_, stack_.bytes, views_, cost_};
  return &state_;
}

}  // namespace regprof
