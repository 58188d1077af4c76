#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <optional>

#include "doctor/doctor.h"
#include "doctor/test_program.h"
#include "model/raw_sample.h"
#include "regprof/error.h"

namespace regprof {
class BpfCapture;
struct UserState;
}  // namespace regprof

namespace regprof::doctor {

/// Thrown to end a check with this finding.
class EarlyFinding : public Error {
 public:
  EarlyFinding(Status status, const std::string& result, std::string remedy = {})
      : Error(result, std::move(remedy)), status_(status) {}

  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

/// Throws EarlyFinding on an architecture without a register table.
[[nodiscard]] Abi kernel_abi();
/// A CPU that we may run on and on which the event opens: on a hybrid CPU, not all do. If none, errno says why.
[[nodiscard]] std::optional<int> cpu_for(perf_event_attr attr);
/// Why the event, called `name`, gave `error`.
[[nodiscard]] Error refusal(int error, std::string_view name, const perf_event_attr& attr);

/// A cpu-clock event of user code, with every user register.
[[nodiscard]] perf_event_attr clock_event();
/// Adds every register to `attr`, as the set that `sample_field` names.
[[nodiscard]] perf_event_attr with_registers(perf_event_attr attr, std::uint64_t sample_field);
[[nodiscard]] RegisterSet registers_of(const RawRegisters& raw, Abi task);

/// One test program under one event.
struct Experiment {
  const TestProgram& program;
  std::string_view event_name;
  /// A uprobe's path is filled in.
  perf_event_attr attr;
  bool is_uprobe = false;
  /// The BPF program to run before each sample, or null.
  BpfCapture* bpf = nullptr;
  std::size_t wanted_samples = 1;
  /// What to do if the event opens and stays silent.
  std::string_view remedy;
};

/// Returns whether the sample counts. `from_bpf` is null unless the BPF program sent something for it.
using SampleCheck = std::function<bool(const RawSample& sample, const UserState* from_bpf)>;

/// Runs experiments, which share one deadline.
class ExperimentRunner {
 public:
  explicit ExperimentRunner(std::uint64_t deadline_ns) : deadline_ns_(deadline_ns) {}

  /// Returns how many samples counted: fewer than wanted if time ran out, and never none. Throws Error.
  std::size_t run(const Experiment& experiment, const SampleCheck& check_sample) const;

 private:
  std::uint64_t deadline_ns_;
};

}  // namespace regprof::doctor
