#include "stream/counter_growth.h"

#include <utility>

#include "perfdata/records/counter_reads.h"

namespace regprof {

void CounterGrowth::weigh(Sample& sample, const RecordingInfo& info) {
  const perf_event_attr& attr = sample.event->attr;
  const CounterReads reads(sample.raw->counter_reads, attr.read_format);
  for (std::size_t index = 0; index < reads.size(); ++index) {
    const CounterRead read = reads[index];
    const Event* event = read.id ? info.event_with_id(*read.id) : nullptr;
    if (event == nullptr) continue;
    const std::uint64_t last =
        std::exchange(last_values_[{*read.id, attr.inherit != 0 ? sample.raw->tid : 0}], read.value);
    // A counter that has gone back is that of a new thread with an old one's number.
    const std::uint64_t growth = read.value >= last ? read.value - last : read.value;
    if (event == sample.event) {
      sample.weight = growth;
    } else {
      sample.group_members.push_back({event, growth});
    }
  }
}

}  // namespace regprof
