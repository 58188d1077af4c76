#pragma once

#include <memory>
#include <vector>

#include "base/diagnostics.h"
#include "model/sample.h"
#include "process/process_table.h"
#include "stream/counter_growth.h"
#include "stream/module_evictor.h"
#include "stream/process_labels.h"

namespace regprof {

/// The first stage, and the only one that must see every record in order. It follows processes and counters, and gives
/// each sample the state of its moment in a form that later records do not change.
class Tracker {
 public:
  /// `info` outlives the tracker.
  Tracker(const SearchOptions& options, const RecordingInfo& info, Diagnostics& diagnostics);

  /// For every record but samples. `forward` gets it once it is applied, or the records that correct it.
  void apply(const Record& record, const RecordObserver& forward);
  /// Sets all of `sample` that a Resolver does not. Its `raw` and `comm` are views, into the record and the tracker.
  void track(const Record& record, const RawSample& raw, Sample& sample);

  /// Call it at each heartbeat of a live session. Once the later stages have forgotten the modules, `evict` them.
  [[nodiscard]] std::vector<std::shared_ptr<const Module>> unused_modules(std::uint64_t time_ns) {
    return evictor_.collect(time_ns);
  }
  void evict(const Module& module) { modules_.evict(module); }

  /// See ProcessTable::describe.
  void describe(const RecordObserver& emit) const {
    processes_.describe(emit);
    labels_.describe(emit);
  }

 private:
  void apply_mapping(Record record, const RecordObserver& forward);
  void apply_labels(Record record, const RecordObserver& forward);
  void learn_kernel_abi(const Event& event);

  bool is_live_;
  const RecordingInfo& info_;
  Diagnostics& diagnostics_;
  ModuleStore modules_;
  ProcessTable processes_{modules_};
  ModuleEvictor evictor_{processes_, modules_};
  ProcessLabels labels_{processes_, is_live_};
  CounterGrowth counter_growth_;
  std::optional<Abi> kernel_abi_;
  /// The process that a live session is describing as it found it, and the time of those records.
  std::pair<std::uint32_t, std::optional<std::uint64_t>> snapshot_;
  bool has_jitdump_ = false;
  unsigned looks_in_snapshot_ = 0;
  const Event* last_event_ = nullptr;
};

}  // namespace regprof
