#include "symbols/jit/jit_names.h"

#include "base/text/quantity.h"
#include "base/text/text.h"

namespace regprof {
namespace {

bool can_hold_jit_code(const MmapRecord& mapping) {
  return mapping.executable && mapping.build_id.empty() &&
         (mapping.path.starts_with("//anon") || mapping.path.starts_with("[anon") ||
          mapping.path.ends_with(" (deleted)"));
}

}  // namespace

bool is_jitdump(std::string_view path) { return base_name(path).starts_with("jit-") && path.ends_with(".dump"); }

JitNames::Watched& JitNames::watch(std::uint32_t pid) {
  std::unique_ptr<Watched>& watched = processes_[pid];
  if (!watched) watched = std::make_unique<Watched>();
  if (!watched->process && options_.live) {
    watched->process.emplace(pid, options_, watched->table, diagnostics_).update();
  }
  return *watched;
}

void JitNames::observe_mapping(const MmapRecord& mapping) {
  if (mapping.mode != Mode::user) return;
  if (!is_jitdump(mapping.path)) {
    // Its namespaces and its owner can be learned only while it runs.
    if (options_.live && can_hold_jit_code(mapping)) watch(mapping.pid);
    return;
  }
  Watched& watched = watch(mapping.pid);
  watched.has_dump = true;
  if (options_.live) {
    watched.process->add_dump(mapping.path);
  } else {
    watched.unread_dumps.emplace_back(mapping.path);
  }
}

void JitNames::observe(const Record& record) {
  time_ns_ = std::max(time_ns_, record.origin.time_ns.value_or(0));
  if (const auto* mapping = std::get_if<MmapRecord>(&record.body)) return observe_mapping(*mapping);
  if (!options_.live) return;
  if (std::holds_alternative<Heartbeat>(record.body)) return update();

  const auto* task = std::get_if<TaskRecord>(&record.body);
  if (task == nullptr || task->is_exit || task->is_synthesized || task->pid != task->tid) return;
  if (const auto earlier = processes_.find(task->pid); earlier != processes_.end()) {
    earlier->second->table.retire_all(time_ns_);
    earlier->second->process.reset();
    earlier->second->finished_ns.reset();
    earlier->second->is_thinned_out = false;
  }
}

const JitTable& JitNames::table_of(std::uint32_t pid) {
  Watched& watched = watch(pid);
  if (!watched.process) watched.process.emplace(pid, options_, watched.table, diagnostics_).update();
  for (const std::string& path : std::exchange(watched.unread_dumps, {})) {
    watched.process->add_dump(path);
    watched.process->update();
  }
  return watched.table;
}

const JitFunction* JitNames::dumped_function_at(Address address, FrameOwner owner) {
  const auto found = processes_.find(owner.pid);
  if (found == processes_.end() || !found->second->has_dump) return nullptr;
  Watched& watched = *found->second;
  const JitTable& table = table_of(owner.pid);
  // Samples come in batches, some time after they were taken, so this reads about once for each batch.
  if (options_.live && owner.time_ns > watched.read_ns) {
    watched.read_ns = monotonic_ns();
    watched.process->update();
  }
  return table.find(address, owner.time_ns);
}

void JitNames::update() {
  if (!options_.live) return;
  for (const auto& [pid, watched] : processes_) {
    if (watched->process) watched->process->update();
    if (watched->process && !watched->process->is_finished()) {
      watched->finished_ns.reset();
    } else if (!watched->finished_ns) {
      watched->finished_ns = time_ns_;
    }
  }
  absl::erase_if(processes_, [&](auto& entry) { return is_long_gone(*entry.second) && entry.second->table.empty(); });
}

bool JitNames::is_long_gone(const Watched& watched) const {
  constexpr std::uint64_t kLongestDelayNs = 30'000'000'000;
  return watched.finished_ns && time_ns_ - *watched.finished_ns > kLongestDelayNs;
}

bool JitNames::evict(const HitAddresses& hits) {
  constexpr std::uint64_t kIntervalNs = 1'000'000'000;
  if (!options_.live || time_ns_ - evicted_ns_ < kIntervalNs) return false;
  evicted_ns_ = time_ns_;
  bool has_moved = false;
  for (const auto& [pid, watched] : processes_) {
    JitTable& table = watched->table;
    const std::size_t size = table.functions().size();
    const auto hit = hits.find(pid);
    // A process that has gone is thinned out once, and then waits for its hits to be stored.
    const bool is_gone = is_long_gone(*watched);
    const bool is_due = is_gone ? hit == hits.end() || !std::exchange(watched->is_thinned_out, true)
                                : size >= watched->size_for_eviction;
    if (!is_due) continue;

    std::vector<bool> unneeded = is_gone ? std::vector<bool>(size, true) : table.obsolete_at(time_ns_);
    if (hit != hits.end()) {
      for (const Address address : hit->second) {
        for (const std::uint32_t index : table.history_of(address)) unneeded[index] = false;
      }
    }
    table.remove(unneeded);
    watched->size_for_eviction = kLeastForEviction + table.functions().size() * 5 / 4;
    has_moved = true;
  }
  return has_moved;
}

}  // namespace regprof
