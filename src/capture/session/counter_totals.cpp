#include "capture/session/counter_totals.h"

#include <algorithm>
#include <utility>

#include "perfdata/records/counter_reads.h"

namespace regprof {

void CounterTotals::restate(const Source& source, Record& record) {
  if (auto* sample = std::get_if<RawSample>(&record.body)) {
    if (sample->has(PERF_SAMPLE_READ)) restate_sample(*source.channel, *sample);
    return;
  }
  if (is_cpu_wide_) return;
  if (const auto* task = std::get_if<TaskRecord>(&record.body)) {
    // A fork too, in case the exit of an earlier thread with that id was lost.
    last_counts_.erase({task->pid, task->tid});
  } else if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec) {
    // The other threads have exited, and the one that called exec has taken the process's id.
    const auto survivor = last_counts_.lower_bound({comm->pid, 0});
    if (survivor == last_counts_.end() || survivor->first.first != comm->pid) return;
    auto counts = last_counts_.extract(survivor);
    counts.key().second = comm->pid;
    last_counts_.insert(std::move(counts));
  }
}

void CounterTotals::restate_sample(const Channel& channel, RawSample& sample) {
  const std::uint64_t format = channel.written.attr.read_format;
  const bool is_group = (format & PERF_FORMAT_GROUP) != 0;
  const std::span<const Event* const> events =
      is_group ? std::span(channel.read_events) : std::span(&channel.delivered, 1);
  const CounterReads reads(sample.counter_reads, format);
  auto& last_counts = last_counts_[is_cpu_wide_ ? Thread{} : Thread{sample.pid, sample.tid}];

  words_.assign(is_group ? 1 : 0, 0);
  for (std::size_t member = 0; member < events.size(); ++member) {
    if (events[member] == nullptr) continue;
    std::uint64_t& total = totals_[events[member]->index];
    // A thread that was born while the group was being opened has inherited only its first members.
    if (member < reads.size()) {
      const CounterRead read = reads[member];
      const std::uint64_t last = std::exchange(last_counts[read.id.value_or(0)], read.value);
      total += read.value - std::min(last, read.value);
    }
    words_.insert(words_.end(), {total, events[member]->ids.front()});
    if (is_group) ++words_.front();
  }
  sample.counter_reads = Words(words_);
}

}  // namespace regprof
