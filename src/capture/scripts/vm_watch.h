#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <memory>

#include "capture/bpf/bpf_capture.h"
#include "capture/capture_options.h"
#include "capture/scripts/exit_hold.h"
#include "capture/scripts/interpreter_files.h"
#include "runtimes/vm/vm_record.h"

namespace regprof {

/// Follows which processes have a virtual machine, and sees to it that their memory can still be read for each sample.
/// All its methods but `reading_delay_ns` belong to the thread that consumes the session's records.
class VmWatch {
 public:
  /// Exits are held only for the processes that the user has named or started. `bpf` may be null.
  VmWatch(const Target& target, const BpfCapture* bpf, Diagnostics& diagnostics)
      : holds_exits_(!target.is_cpu_wide()), is_attached_(target.is_attached()), bpf_(bpf), diagnostics_(diagnostics) {}

  /// Of two VMs in one process, the first is read.
  void add(std::uint32_t pid, const LoadedVm& vm);
  /// For a process that is gone, or has called exec.
  void forget(std::uint32_t pid);
  /// For another tracer, since a thread can have only one.
  void release(std::uint32_t pid);
  [[nodiscard]] bool has(std::uint32_t pid) const { return processes_.contains(pid); }

  /// Valid until the next call. Empty if the sample's process has no VM.
  [[nodiscard]] Bytes record_for(const RawSample& sample);
  /// Every sample up to this time has been dealt with.
  void note_progress(std::uint64_t time_ns);
  /// Lets every process go.
  void stop();

  /// How long samples may now wait in the rings.
  [[nodiscard]] std::uint64_t reading_delay_ns() const { return reading_delay_ns_; }

 private:
  struct Process {
    VmRecord record;
    std::uint64_t reading_delay_ns = 0;
    /// Zero once it applies.
    std::uint64_t warm_reading_delay_ns = 0;
    std::uint64_t added_ns = 0;
    std::unique_ptr<ExitHold> hold;
    /// Empty once it has answered, or has been given up.
    decltype(VmFile::describe_for_bpf) describe_for_bpf;
    std::uint64_t next_attempt_ns = 0;
    unsigned attempts = 0;
  };

  void tell_bpf(std::uint32_t pid, Process& process) const;
  void update_delay();

  bool holds_exits_;
  bool is_attached_;
  const BpfCapture* bpf_;
  Diagnostics& diagnostics_;
  absl::flat_hash_map<std::uint32_t, Process> processes_;
  std::uint64_t serial_ = 0;
  VmRecord record_;
  std::atomic<std::uint64_t> reading_delay_ns_ = UINT64_MAX;
};

}  // namespace regprof
