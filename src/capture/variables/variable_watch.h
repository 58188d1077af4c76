#pragma once

#include <absl/container/node_hash_map.h>

#include <mutex>

#include "capture/bpf/bpf_capture.h"
#include "capture/calls/entry_planner.h"
#include "capture/scripts/exiting_processes.h"
#include "capture/target/live_target.h"
#include "capture/variables/plan_table.h"
#include "capture/variables/result_decoder.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

/// `--var` and `--program-labels` in the capture: it keeps each process's plan in step with what that has loaded, and
/// gives each sample the values that the BPF program read. Any thread may call it.
class VariableWatch final : public EntryPlanner {
 public:
  /// `bpf` may be null. Throws Error for a variable that the target lacks, or that cannot be read without BPF.
  VariableWatch(const CaptureOptions& options, const LiveTarget& target, const BpfCapture* bpf,
                Diagnostics& diagnostics);

  /// Whether parameters are to be read at their functions' entries.
  [[nodiscard]] bool wants_entries() const { return wants_entries_; }
  /// For a command that has just been released. Its records would tell of it too, but later.
  void meet_command(std::uint32_t pid);
  /// For each record as it is delivered. A sample gains its values, which are valid until the next call.
  void observe(Record& record);
  /// Whether it is a sample of the CPU's time that fell in the kernel's work for the probe at an entry.
  [[nodiscard]] bool is_cost_of_probe(const Record& record);
  /// At the end: throws Error if no process ever had one of the variables.
  void check_complete();

  std::vector<Address> plan_entries(std::uint32_t pid, std::span<const Address> call_sites) override;
  void attach(const FileDescriptor& probe) override { bpf_->attach_entry(probe); }

 private:
  struct Process {
    PlacedModules modules{};
    /// Its plan allows for the mappings up to this time.
    std::uint64_t planned_ns = 0;
    /// It could not be read when it last mapped a file, as happens inside exec.
    bool lacks_plan = true;
    bool has_own_plan = false;
    /// The last plan that was found to be for its modules.
    std::uint64_t fitting_plan = 0;
    std::vector<Address> call_sites{};
    /// In address order.
    std::vector<Address> probed_entries{};
    /// The page in which the kernel runs a copy of a probed instruction.
    Range<Address> probe_page{};
    std::vector<std::string> otel_keys{};
    std::uint64_t otel_keys_ns = 0;
  };

  void check_start(std::span<const PlacedModules> processes, bool can_load_more);
  /// Throws what is wrong with a variable in a process.
  void find_variable(std::size_t index, const PlacedModules& modules, bool suggests);
  [[nodiscard]] PlacedModules modules_of(std::uint32_t pid);
  void on_task(const TaskRecord& task, std::uint64_t time_ns);
  void forget_exited(std::uint64_t time_ns);
  /// False if the process has gone, or is inside exec.
  bool replan(std::uint32_t pid);
  /// Whether the results of a sample's plan hold in its process. If it wants another plan, it gets that.
  bool check_plan(const RawSample& sample, Process& process);
  void on_sample(RawSample& sample);
  void add_otel_labels(const RawSample& sample, Process& process);

  const BpfCapture* bpf_;
  Diagnostics& diagnostics_;
  std::mutex mutex_;
  RecordingInfo no_recording_;
  /// What is wrong with a file is reported when it is unwound.
  Diagnostics ignored_;
  ModuleStore store_{{.live = true}, no_recording_, ignored_};
  ModuleDataCache data_{ignored_};
  VariablePlanner planner_;
  PlanTable plans_{bpf_};
  /// By variable, while no process has had it: why not.
  std::map<std::size_t, Error> missing_;
  bool wants_entries_ = false;
  absl::node_hash_map<std::uint32_t, Process> processes_;
  ExitingProcesses exits_;
  DecodedResults decoded_;
};

}  // namespace regprof
