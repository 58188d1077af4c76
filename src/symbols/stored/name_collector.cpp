#include "symbols/stored/name_collector.h"

#include <algorithm>
#include <set>

namespace regprof {

NameCollector::NameCollector(const SymbolOptions& options, const RecordingInfo& info, Diagnostics& diagnostics)
    : is_live_(options.live), info_(info), sources_(options, info, pool_, diagnostics) {}

void NameCollector::observe(const Record& record) {
  sources_.observe(record);
  if (std::holds_alternative<Heartbeat>(record.body)) sources_.jit().evict(jit_hits_);
}

void NameCollector::add(const Frame& frame, FrameOwner owner) {
  // A script frame's names are in its sample.
  if (frame.script != nullptr || seen_.contains(CodeKey(frame))) return;
  if (origin_of(frame) != CodeOrigin::jit) {
    seen_.emplace(frame);
    unnamed_[frame.module].push_back(frame);
  } else if (jit_hits_[owner.pid].insert(frame.lookup_address()).second) {
    // A forked child has JIT code without ever mapping any, and its files must be found while it runs.
    std::ignore = sources_.jit_table(owner.pid);
    if (!info_.embedded_symbols.empty()) embedded_jit_hits_.emplace_back(owner.pid, frame);
  }
}

void NameCollector::forget(const Module& module) {
  auto frames = unnamed_.extract(&module);
  if (frames) name_frames(frames.mapped());
  std::unique_ptr<NamePool> pool = sources_.forget(module);
  if (frames) evicted_pools_.push_back(std::move(pool));
}

ByteBuffer NameCollector::take() {
  // Where two modules share a name in the file, the first that was mapped prevails.
  std::vector<std::pair<std::uint32_t, std::vector<Frame>*>> by_id;
  by_id.reserve(unnamed_.size());
  for (auto& [module, frames] : unnamed_) by_id.emplace_back(module != nullptr ? module->id() + 1 : 0, &frames);
  std::ranges::sort(by_id);
  for (const auto& [id, frames] : by_id) name_frames(*frames);
  unnamed_.clear();
  name_jit_frames();
  name_frames_by_embedded_maps();

  ByteBuffer bytes = std::exchange(names_, {}).encode();
  evicted_pools_.clear();
  return bytes;
}

void NameCollector::name_frames(std::vector<Frame>& frames) {
  // In address order, each search goes through tables that the last one left in the CPU's cache.
  std::ranges::stable_sort(frames, {}, &Frame::offset);
  for (const Frame& frame : frames) {
    sources_.store(frame, names_);
    seen_.erase(CodeKey(frame));
  }
}

/// Which function a sample was in depends on its time, so all that were ever at a hit address are stored.
void NameCollector::name_jit_frames() {
  sources_.jit().update();
  for (const auto& [pid, addresses] : std::exchange(jit_hits_, {})) {
    if (is_live_ && !sources_.jit().is_watching(pid)) continue;  // It went without writing any names.
    const JitTable& table = sources_.jit_table(pid);
    std::set<std::uint32_t> hit;
    for (const Address address : addresses) {
      for (const std::uint32_t index : table.history_of(address)) hit.insert(index);
    }
    for (const std::uint32_t index : hit) names_.jit[pid].add(table.functions()[index]);
  }
}

/// simpleperf's own names for JIT code are in sections that regprof does not write.
void NameCollector::name_frames_by_embedded_maps() {
  for (const auto& [pid, frame] : std::exchange(embedded_jit_hits_, {})) {
    const Address address = frame.lookup_address();
    if (!sources_.jit_table(pid).history_of(address).empty()) continue;
    const Naming naming = sources_.embedded().name_jit_code(frame, pid);
    if (!naming.bytes_into_function) continue;
    names_.jit[pid].add({.range = {address - *naming.bytes_into_function, address + 1},
                         .name = std::string(naming.chain.back().function)});
  }
}

}  // namespace regprof
