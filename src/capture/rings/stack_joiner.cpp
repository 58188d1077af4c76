#include "capture/rings/stack_joiner.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "capture/bpf/bpf_capture.h"
#include "capture/bpf/protocol.h"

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

void StackJoiner::take(const RawSample& message) {
  ByteReader in(message.raw_data);
  const std::uint32_t kind = in.u32();
  const std::uint32_t size = in.u32();
  const std::uint64_t address = in.u64();
  if (kind == STACK_HEAD) {
    const Bytes registers = in.bytes(sizeof stack_head::registers);
    registers_.assign(registers.begin(), registers.end());
    const Bytes code = in.bytes(sizeof stack_head::code);
    code_.assign(code.begin(), code.end());
    const Bytes red_zone = in.bytes(size);
    red_zone_.assign(red_zone.begin(), red_zone.end());
    has_head_ = in.ok();
    served_ids_.clear();
    tid_ = message.tid;
    time_ns_ = message.time_ns;
    stack_.start = address;
    stack_.bytes.clear();
    second_.bytes.clear();
    return;
  }
  received_bytes_ += size;
  if (!has_head_ || message.tid != tid_) return;
  if (kind == STACK_SECOND_PAGE && second_.bytes.empty()) second_.start = address;
  (kind == STACK_PAGE ? stack_ : second_).add(address, in.bytes(size));
}

const UserState* StackJoiner::state_for(const RawSample& sample) {
  // A uprobe's program runs once for all the events on it, as when memcpy and memmove are both recorded.
  const bool is_same_hit =
      served_ids_.empty() || (sample.ip == served_ip_ && std::ranges::count(served_ids_, sample.id) == 0);
  has_head_ &= is_same_hit && sample.tid == tid_ && sample.time_ns <= time_ns_ + kMostJoinDelayNs;
  if (!has_head_) return nullptr;
  served_ids_.push_back(sample.id);
  served_ip_ = sample.ip;
  state_ = {registers_, stack_.bytes, red_zone_, code_, second_.bytes, second_.start};
  return &state_;
}

}  // namespace regprof
