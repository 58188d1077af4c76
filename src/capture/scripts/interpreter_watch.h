#pragma once

#include <absl/container/node_hash_map.h>

#include <deque>
#include <memory>

#include "capture/bpf/bpf_capture.h"
#include "capture/scripts/exiting_processes.h"
#include "capture/scripts/interpreter_files.h"
#include "capture/scripts/stopping_sampler.h"
#include "capture/scripts/vm_watch.h"

namespace regprof {

/// Follows which processes have an interpreter, and has their frames taken with each sample: by the BPF program, or
/// else by stopping the thread. It also keeps a VmWatch up to date. All its methods belong to the thread that consumes
/// the session's records.
class InterpreterWatch {
 public:
  /// `bpf` may be null. All of them outlive the watch.
  InterpreterWatch(const CaptureOptions& options, const std::deque<Event>& events, const BpfCapture* bpf,
                   Diagnostics& diagnostics);

  /// For each record as it is delivered. A sample gains the description of its process's interpreter or VM, in memory
  /// that is valid until the next call.
  void observe(Record& record);
  /// Null if the process has none.
  [[nodiscard]] const interpreter* interpreter_of(std::uint32_t pid) const;

  /// The oldest sample of a stopped thread, if it is no later than `time_ns`.
  [[nodiscard]] std::optional<OwnedRecord> take_stopped_sample(std::uint64_t time_ns) {
    return stopped_.take_until(time_ns);
  }
  /// For each record from the rings.
  [[nodiscard]] SampleFate fate_of(const Record& record) { return stopped_.fate_of(record); }
  [[nodiscard]] VmWatch& vms() { return vms_; }
  /// Lets every thread go.
  void stop();

 private:
  struct Process {
    std::shared_ptr<const Interpreter> interpreter;
    /// Its frames are not asked for again before this time.
    std::uint64_t next_attempt_ns = 0;
    std::unique_ptr<StoppingSampler> sampler;
  };

  void on_mapping(const MmapRecord& mapping);
  void on_task(const TaskRecord& task, std::uint64_t time_ns);
  void on_sample(RawSample& sample);
  void forget(std::uint32_t pid);
  void ask_for_frames(std::uint32_t pid, Process& process);

  const CaptureOptions& options_;
  const BpfCapture* bpf_;
  Diagnostics& diagnostics_;
  InterpreterFiles files_;
  StoppedSamples stopped_;
  VmWatch vms_;
  absl::node_hash_map<std::uint32_t, Process> processes_;
  ExitingProcesses exits_;
  std::vector<MemoryRegion> regions_;
  bool is_stopped_ = false;
};

}  // namespace regprof
