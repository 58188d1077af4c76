#include "capture/rings/stack_joiner.h"

#include <algorithm>
#include <utility>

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

StackJoiner::Region& StackJoiner::Copy::begin_region(std::uint64_t start) {
  if (region_count == regions.size()) regions.emplace_back();
  Region& region = regions[region_count++];
  region.start = start;
  region.bytes.clear();
  region.record_tag = 0;
  return region;
}

void StackJoiner::set_aside_if_unfinished() {
  constexpr std::size_t kMostInterrupted = 16;
  if (!copy_.has_head || !copy_.served_ids.empty()) return;
  std::erase_if(interrupted_, [&](const Copy& older) { return older.tid == copy_.tid; });
  if (interrupted_.size() == kMostInterrupted) interrupted_.erase(interrupted_.begin());
  interrupted_.push_back(std::exchange(copy_, {}));
}

bool StackJoiner::resume(std::uint32_t tid) {
  const auto found = std::ranges::find(interrupted_, tid, &Copy::tid);
  if (found == interrupted_.end()) return false;
  Copy resumed = std::move(*found);
  interrupted_.erase(found);
  set_aside_if_unfinished();
  copy_ = std::move(resumed);
  return true;
}

void StackJoiner::take(const RawSample& message) {
  ByteReader in(message.raw_data);
  const std::uint32_t kind = in.u32();
  const std::uint32_t size = in.u32();
  const std::uint64_t address = in.u64();
  if (kind != STACK_HEAD && (message.tid != copy_.tid || !copy_.served_ids.empty())) resume(message.tid);
  if (kind == STACK_HEAD) {
    set_aside_if_unfinished();
    const Bytes registers = in.bytes(sizeof stack_head::registers);
    copy_.registers.assign(registers.begin(), registers.end());
    copy_.region_count = 0;
    copy_.cost = {};
    const std::uint64_t code_address = in.u64();
    const Bytes code = in.bytes(sizeof stack_head::code);
    if (size != 0) copy_.begin_region(address - size).add(address - size, in.bytes(size));
    if (code_address != 0) copy_.begin_region(code_address).add(code_address, code);
    copy_.has_head = in.ok();
    copy_.served_ids.clear();
    copy_.tid = message.tid;
    copy_.time_ns = message.time_ns;
    copy_.stack.start = address;
    copy_.stack.bytes.clear();
    return;
  }
  if (kind == COPY_COST) {
    if (message.tid == copy_.tid) copy_.cost = {std::max(size, 1U), address};
    return;
  }
  if (kind == VARIABLE_RECORD) received_bytes_ += size;
  if (kind == RUNTIME_RECORD || kind == VARIABLE_RECORD) {
    if (!copy_.has_head || message.tid != copy_.tid) return;
    Region& record = copy_.begin_region(0);
    record.record_tag = static_cast<std::uint32_t>(address);
    record.add(0, in.bytes(size));
    return;
  }

  received_bytes_ += size;
  if (!copy_.has_head || message.tid != copy_.tid) return;
  if (kind == FRAME_RECORD) {
    if (copy_.region_count == 0 || copy_.regions[copy_.region_count - 1].record_tag != FRAMES_TAG)
      copy_.begin_region(0).record_tag = FRAMES_TAG;
    Region& record = copy_.regions[copy_.region_count - 1];
    return record.add(record.bytes.size(), in.bytes(size));
  }
  if (kind == REGION_FIRST_PAGE) copy_.begin_region(address);
  if (kind == STACK_PAGE) {
    copy_.stack.add(address, in.bytes(size));
  } else if (copy_.region_count != 0) {
    copy_.regions[copy_.region_count - 1].add(address, in.bytes(size));
  }
}

const UserState* StackJoiner::state_for_call(const RawSample& sample) {
  if (sample.tid != copy_.tid || (!copy_.served_ids.empty() && sample.ip != copy_.served_ip)) resume(sample.tid);
  return state_for(sample);
}

const UserState* StackJoiner::state_for(const RawSample& sample) {
  // A uprobe's program runs once for all the events on it, as when memcpy and memmove are both recorded.
  const bool is_same_hit = copy_.served_ids.empty() ||
                           (sample.ip == copy_.served_ip && std::ranges::count(copy_.served_ids, sample.id) == 0);
  copy_.has_head &= is_same_hit && sample.tid == copy_.tid && sample.time_ns <= copy_.time_ns + kMostJoinDelayNs;
  if (!copy_.has_head) return nullptr;
  copy_.served_ids.push_back(sample.id);
  copy_.served_ip = sample.ip;
  views_.clear();
  for (const Region& region : std::span(copy_.regions).first(copy_.region_count))
    views_.push_back({{region.start}, region.bytes, region.record_tag});
  state_ = {copy_.registers, copy_.stack.bytes, views_, copy_.cost};
  return &state_;
}

}  // namespace regprof
