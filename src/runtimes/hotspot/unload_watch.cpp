#include "runtimes/hotspot/unload_watch.h"

#include "base/byte_reader.h"
#include "base/text/quantity.h"
#include "runtimes/hotspot/vm_object.h"

namespace regprof::hotspot {
namespace {

// The counters have the layout of an hsperfdata file, which is the same in every version.
constexpr std::size_t kUsedBytes = 8;
constexpr std::size_t kFirstEntry = 24;
constexpr std::size_t kEntryLength = 0;
constexpr std::size_t kEntryName = 4;
constexpr std::size_t kEntryData = 16;
constexpr std::uint32_t kMostBytes = 2 << 20;

}  // namespace

void UnloadWatch::find_counter() {
  const Address start = read_pointer(memory_, layout_.statics.perf_memory);
  const std::uint32_t used = std::min(memory_.get<std::uint32_t>(start + kUsedBytes).value_or(0), kMostBytes);
  if (std::exchange(searched_bytes_, used) == used) return;
  const VmObject counters = VmObject::read(memory_, start, used);
  for (std::uint64_t at = counters.u32(kFirstEntry); counters.u32(at + kEntryLength) != 0;
       at += counters.u32(at + kEntryLength)) {
    if (ByteReader(counters.from(at + counters.u32(at + kEntryName))).c_string() != "java.cls.unloadedClasses")
      continue;
    counter_ = start + at + counters.u32(at + kEntryData);
    count_ = counters.u64(*counter_ - start);
    if (count_ != 0) quiet_since_ns_ = monotonic_ns();
    return;
  }
}

void UnloadWatch::look() {
  looked_ns_ = monotonic_ns();
  if (!counter_) return find_counter();
  const std::uint64_t count = memory_.get<std::uint64_t>(*counter_).value_or(count_);
  if (std::exchange(count_, count) != count) quiet_since_ns_ = monotonic_ns();
}

}  // namespace regprof::hotspot
