#include "stream/heap/heap_ledger.h"

#include <algorithm>
#include <utility>

#include "model/heap_block.h"

namespace regprof {

void HeapLedger::observe(const Record& record) {
  const std::uint64_t time_ns = record.origin.time_ns.value_or(0);
  if (const auto* sample = std::get_if<RawSample>(&record.body)) {
    if (record.event->role == EventRole::allocation) allocate(*record.event, *sample);
    if (record.event->role == EventRole::release) release(*sample);
  } else if (const auto* task = std::get_if<TaskRecord>(&record.body)) {
    follow_task(*task, time_ns);
  } else if (const auto* comm = std::get_if<CommRecord>(&record.body)) {
    if (comm->is_exec) end_program(comm->pid, time_ns, false);
    processes_[comm->pid].threads.insert(comm->tid);
  }
}

void HeapLedger::allocate(const Event& event, const RawSample& sample) {
  const LiveBlock block{blocks_.size(), sample.period, static_cast<std::uint32_t>(event.index)};
  blocks_.emplace_back();
  heaps_.resize(std::max(heaps_.size(), event.index + 1));
  Heap& heap = heaps_[event.index];
  heap.total += block.weight;
  if (heap.total > heap.peak) heap = {heap.total, heap.total, blocks_.size()};
  const std::optional<BlockTag> tag = BlockTag::of(sample);
  if (tag && tag->id > doubted_id_ && processes_[sample.pid].blocks.try_emplace(tag->id, block).second) return;
  ++doubted_count_;
  remove(block, sample.time_ns, false);
}

void HeapLedger::release(const RawSample& sample) {
  const std::optional<BlockTag> tag = BlockTag::of(sample);
  // Whichever block it was for must not look unfreed.
  if (!tag) return doubt_up_to(UINT64_MAX, sample.time_ns);
  if (tag->scope == BlockTag::Scope::all_up_to) {
    doubted_id_ = std::max(doubted_id_, tag->id);
    return doubt_up_to(tag->id, sample.time_ns);
  }
  auto& blocks = processes_[sample.pid].blocks;
  if (tag->scope == BlockTag::Scope::whole_process) {
    for (const auto& [id, block] : std::exchange(blocks, {})) remove(block, sample.time_ns, false);
  }
  const auto found = blocks.find(tag->id);
  if (found == blocks.end()) {
    if (const auto left = left_blocks_.extract({sample.pid, tag->id})) blocks_[left.mapped()].is_unfreed = 0;
    return;
  }
  LiveBlock& block = found->second;
  if (sample.period != 0 && sample.period < block.weight) {
    block.weight -= sample.period;
    heaps_[block.heap].total -= sample.period;
    partial_releases_[block.number].push_back({blocks_.size(), sample.period});
  } else {
    remove(block, sample.time_ns, false);
    blocks.erase(found);
  }
}

void HeapLedger::doubt_up_to(std::uint64_t id, std::uint64_t time_ns) {
  for (auto& [pid, process] : processes_) {
    for (auto next = process.blocks.begin(); next != process.blocks.end();) {
      const auto entry = next++;
      if (entry->first > id) continue;
      ++doubted_count_;
      remove(entry->second, time_ns, false);
      process.blocks.erase(entry);
    }
  }
}

void HeapLedger::follow_task(const TaskRecord& task, std::uint64_t time_ns) {
  if (!task.is_exit) {
    // An earlier process with this pid has ended unseen.
    if (task.pid == task.tid && !task.is_synthesized) end_program(task.pid, time_ns, true);
    processes_[task.pid].threads.insert(task.tid);
    return;
  }
  const auto process = processes_.find(task.pid);
  if (process == processes_.end() || process->second.threads.erase(task.tid) == 0) return;
  if (process->second.threads.empty()) end_program(task.pid, time_ns, true);
}

void HeapLedger::end_program(std::uint32_t pid, std::uint64_t time_ns, bool leaves_unfreed) {
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return;
  for (const auto& [id, block] : process->second.blocks) {
    remove(block, time_ns, leaves_unfreed);
    if (leaves_unfreed) left_blocks_[{pid, id}] = block.number;
  }
  processes_.erase(process);
}

void HeapLedger::remove(const LiveBlock& block, std::uint64_t time_ns, bool is_unfreed) {
  heaps_[block.heap].total -= block.weight;
  blocks_[block.number] = {time_ns, blocks_.size() & INT64_MAX, is_unfreed};
}

BlockFate HeapLedger::fate_of(std::uint64_t number, const Event& event, const RawSample& sample) const {
  if (number >= blocks_.size() || event.index >= heaps_.size()) return {};
  const Block& block = blocks_[number];
  const auto weight_at = [&](std::uint64_t moment) {
    std::uint64_t weight = sample.period;
    const auto parts = partial_releases_.find(number);
    if (parts == partial_releases_.end()) return weight;
    for (const PartialRelease& part : parts->second) weight -= part.at < moment ? std::min(part.bytes, weight) : 0;
    return weight;
  };
  BlockFate fate{block.held_until_ns};
  const std::uint64_t peak_at = heaps_[event.index].peak_at;
  if (number < peak_at && block.left_at >= peak_at) fate.at_peak = weight_at(peak_at);
  if (block.is_unfreed != 0) fate.unfreed = weight_at(UINT64_MAX);
  return fate;
}

}  // namespace regprof
