#pragma once

#include <memory>
#include <vector>

#include "base/diagnostics.h"
#include "model/sample.h"
#include "process/process_table.h"
#include "stream/counter_growth.h"
#include "stream/module_evictor.h"

namespace regprof {

/// The first stage, and the only one that must see every record in order. It follows processes and counters, and gives
/// each sample the state of its moment in a form that later records do not change.
class Tracker {
 public:
  /// `info` outlives the tracker.
  Tracker(const SearchOptions& options, const RecordingInfo& info, Diagnostics& diagnostics);

  /// For every record but samples. For a mapping of code, returns its module.
  const Module* apply(const Record& record);
  /// Sets all of `sample` that a Resolver does not. Its `raw` and `comm` are views, into the record and the tracker.
  void track(const Record& record, const RawSample& raw, Sample& sample);

  /// Call it at each heartbeat of a live session. Once the later stages have forgotten the modules, `evict` them.
  [[nodiscard]] std::vector<std::shared_ptr<const Module>> unused_modules(std::uint64_t time_ns) {
    return evictor_.collect(time_ns);
  }
  void evict(const Module& module) { modules_.evict(module); }

  /// See ProcessTable::describe.
  void describe(const RecordObserver& emit) const { processes_.describe(emit); }

 private:
  void learn_kernel_abi(const Event& event);

  const RecordingInfo& info_;
  Diagnostics& diagnostics_;
  ModuleStore modules_;
  ProcessTable processes_{modules_};
  ModuleEvictor evictor_{processes_, modules_};
  CounterGrowth counter_growth_;
  std::optional<Abi> kernel_abi_;
  const Event* last_event_ = nullptr;
};

}  // namespace regprof
