#include "record/kept_counts.h"

#include <algorithm>

#include "perfdata/records/counter_reads.h"

namespace regprof {
namespace {

std::uint64_t growth_of(std::uint64_t counter_id, const Sample& sample) {
  const auto has_id = [&](const Event& event) { return std::ranges::count(event.ids, counter_id) != 0; };
  if (has_id(*sample.event)) return sample.weight;
  for (const GroupMember& member : sample.group_members) {
    if (has_id(*member.event)) return member.weight;
  }
  return 0;
}

}  // namespace

Words KeptCounts::add(const Sample& sample) {
  const Words given = sample.raw->counter_reads;
  const CounterReads reads(given, sample.event->attr.read_format);
  words_.resize(given.size());
  for (std::size_t index = 0; index < given.size(); ++index) words_[index] = given[index];
  for (std::size_t index = 0; index < reads.size(); ++index) {
    const CounterRead read = reads[index];
    if (!read.id) continue;
    std::uint64_t& total = totals_[{*read.id, sample.event->attr.inherit != 0 ? sample.raw->tid : 0}];
    words_[reads.position_of_value(index)] = total += growth_of(*read.id, sample);
  }
  return Words(words_);
}

}  // namespace regprof
