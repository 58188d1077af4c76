#include "runtimes/hotspot/running_vm.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantity.h"
#include "regprof/error.h"

namespace regprof::hotspot {

void RunningVm::begin_sample(const VmSample& sample) {
  time_ns_ = sample.time_ns;
  if (walker_) walker_->begin_sample(time_ns_);
}

bool RunningVm::has_code(Address address, const Module* module) {
  if (!walker_ && unwind::is_jit_code(module) && time_ns_ >= next_attempt_ns_) start_walker();
  return walker_ && walker_->has_code(address);
}

unwind::VmExit RunningVm::leave(const unwind::WalkSoFar& walk, VmFrame& frame) { return walker_->leave(walk, frame); }

void RunningVm::start_walker() {
  next_attempt_ns_ = monotonic_ns();
  try {
    if (!layout_) {
      const VmStructs structs = read_vm_structs(tables_, load_bias_, memory_);
      if (structs.empty()) return;
      layout_ = Layout::from(structs, memory_);
    }
  } catch (const Error& error) {
    // A process that has died in the middle of the reading has only part of its tables.
    if (!memory_.get<std::byte>({tables_.fields.entries.value + load_bias_})) return;
    next_attempt_ns_ = UINT64_MAX;
    return diagnostics_.warn(
        fmt::format("java gets native stacks without its own frames: {}. {}", error.what(), error.remedy()));
  }
  // The VM makes the stub by which it calls Java after all the heaps of its code cache.
  if (read_pointer(memory_, layout_->statics.call_stub_return).value == 0) return;
  walker_.emplace(*layout_, abi_, memory_, places_, diagnostics_);
  walker_->begin_sample(time_ns_);
}

std::string_view RunningVm::role_of_thread(std::string_view comm) const {
  const auto starts_with_any = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return comm.starts_with(start); });
  };
  if (starts_with_any({"GC Thread#", "G1 ", "ZWorker", "ZDirector", "ZDriver", "ZStat", "ZUnmapper", "ZUncommitter",
                       "XWorker", "RuntimeWorker#", "Shenandoah", "Safepoint Clean", "StringDedup"})) {
    return vm_thread::kCollector;
  }
  if (starts_with_any({"C1 CompilerThre", "C2 CompilerThre", "JVMCI", "Sweeper thread"})) return vm_thread::kCompiler;
  if (starts_with_any({"VM Thread", "VM Periodic Tas", "Service Thread", "Signal Dispatch", "Monitor Deflati",
                       "Notification Th", "Attach Listener", "JFR "})) {
    return vm_thread::kService;
  }
  return {};
}

}  // namespace regprof::hotspot
