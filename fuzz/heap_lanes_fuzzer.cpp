#include <cstdlib>
#include <cstring>

#include "base/byte_reader.h"
#include "capture/heap/lane_reader.h"
#include "capture/heap/shared_ring.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  static const SharedRing shared;
  heap_ring& ring = shared.memory();
  ByteReader in(std::as_bytes(std::span(data, size)));
  const std::uint32_t first_head = in.u32();
  const std::uint32_t second_head = in.u32();
  const Bytes contents = in.rest().first(std::min<std::size_t>(in.remaining(), HEAP_LANE_BYTES));
  std::ranges::copy(contents, reinterpret_cast<std::byte*>(ring.bytes[0]));
  ring.lanes_used = UINT32_MAX;

  LaneReader reader(ring);
  const Bytes lane = std::as_bytes(std::span(ring.bytes[0]));
  for (const std::uint32_t head : {first_head, second_head}) {
    ring.lanes[0].head = head;
    while (const HeapMessage* message = reader.take_until(UINT64_MAX)) {
      for (const Bytes part : {message->stack, message->frames}) {
        if (!part.empty() && (part.data() < lane.data() || part.data() + part.size() > lane.data() + lane.size()))
          std::abort();
      }
    }
  }
  std::memset(ring.bytes[0], 0, contents.size());
  return 0;
}
