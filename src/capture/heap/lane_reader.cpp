#include "capture/heap/lane_reader.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <tuple>
#include <utility>

#include "base/text/quantity.h"

namespace regprof {

const HeapMessage* LaneReader::take_until(std::uint64_t time_ns) {
  release();
  while (true) {
    const std::size_t used =
        std::min<std::size_t>(std::atomic_ref(ring_.lanes_used).load(std::memory_order_acquire), lanes_.size());
    std::optional<std::size_t> oldest;
    for (std::size_t index = 0; index < used; ++index) {
      if (!lanes_[index].front) look_at_front(index);
      const std::optional<heap_message>& front = lanes_[index].front;
      if (!front || front->time_ns > time_ns) continue;
      // A release has its allocation's id, and on a coarse clock may have its time too.
      const auto order = [](const heap_message& one) { return std::tuple(one.time_ns, one.kind < HEAP_ALLOCATION); };
      if (!oldest || order(*front) < order(*lanes_[*oldest].front)) oldest = index;
    }
    if (!oldest) return nullptr;
    taken_lane_ = oldest;
    if (decode(*oldest)) return &message_;
    ++damage_count_;
    release();
  }
}

void LaneReader::release() {
  if (!taken_lane_) return;
  const std::size_t index = *std::exchange(taken_lane_, std::nullopt);
  advance(index, std::exchange(lanes_[index].front, std::nullopt)->size);
  std::atomic_ref(ring_.progress).store(++read_count_, std::memory_order_release);
}

void LaneReader::advance(std::size_t index, std::uint64_t bytes) {
  std::atomic_ref(ring_.lanes[index].tail).store(lanes_[index].tail += bytes, std::memory_order_release);
}

/// As far as it lies before the lane's end.
Bytes LaneReader::published(std::size_t index) const {
  const Lane& lane = lanes_[index];
  const Bytes rest = std::as_bytes(std::span(ring_.bytes[index])).subspan(lane.tail % HEAP_LANE_BYTES);
  return rest.first(std::min<std::uint64_t>(rest.size(), lane.head - lane.tail));
}

void LaneReader::look_at_front(std::size_t index) {
  Lane& lane = lanes_[index];
  if (lane.tail == lane.head) lane.head = std::atomic_ref(ring_.lanes[index].head).load(std::memory_order_acquire);
  while (lane.tail != lane.head) {
    const Bytes bytes = published(index);
    heap_message message{};
    std::memcpy(&message, bytes.data(), std::min(bytes.size(), sizeof message));
    const std::size_t least_size = message.kind == HEAP_PADDING ? 8 : sizeof message;
    if (lane.head - lane.tail > HEAP_LANE_BYTES || message.size < least_size || message.size > bytes.size() ||
        message.size % 8 != 0 || message.kind > HEAP_REMAP) {
      ++damage_count_;
      return advance(index, lane.head - lane.tail);
    }
    if (message.kind != HEAP_PADDING) {
      // A process can have a clock of its own. Waiting for its time would stall the lane.
      if (message.time_ns > now_ns_) now_ns_ = monotonic_ns();
      message.time_ns = std::min(message.time_ns, now_ns_);
      lane.front = message;
      return;
    }
    advance(index, message.size);
  }
}

bool LaneReader::decode(std::size_t index) {
  message_.head = *lanes_[index].front;
  message_.stack = message_.frames = {};
  if (message_.head.kind < HEAP_ALLOCATION) return true;
  Bytes body = published(index).first(message_.head.size).subspan(sizeof(heap_message));
  if (body.size() < sizeof(heap_sample)) return false;
  std::memcpy(&message_.sample, body.data(), sizeof(heap_sample));
  body = body.subspan(sizeof(heap_sample));
  if (std::uint64_t{message_.sample.stack_bytes} + message_.sample.frames_bytes != body.size()) return false;
  message_.stack = body.first(message_.sample.stack_bytes);
  message_.frames = body.last(message_.sample.frames_bytes);
  return true;
}

}  // namespace regprof
