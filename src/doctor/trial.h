#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <optional>

#include "doctor/doctor.h"
#include "doctor/specimen.h"
#include "model/raw_sample.h"
#include "regprof/error.h"

namespace regprof {
class BpfCapture;
struct UserState;
}  // namespace regprof

namespace regprof::doctor {

/// Ends a check early.
class Verdict : public Error {
 public:
  Verdict(Status status, const std::string& result, std::string remedy = {})
      : Error(result, std::move(remedy)), status_(status) {}

  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

/// Throws Verdict on an architecture without a register table.
[[nodiscard]] Abi kernel_abi();
/// A CPU of ours on which the event opens; a hybrid CPU's counter is not on all. Else errno says why.
[[nodiscard]] std::optional<int> cpu_for(perf_event_attr attr);
/// Why the event, called `name`, gave `error`.
[[nodiscard]] Error refusal(int error, std::string_view name, const perf_event_attr& attr);

/// A cpu-clock event of user code, with every user register.
[[nodiscard]] perf_event_attr clock_event();
/// Adds every register to `attr`, as the set that `sample_field` names.
[[nodiscard]] perf_event_attr with_registers(perf_event_attr attr, std::uint64_t sample_field);
[[nodiscard]] RegisterSet registers_of(const RawRegisters& raw, Abi task);

/// One specimen under one event.
struct Trial {
  const Specimen& specimen;
  std::string_view event_name;
  /// A uprobe's path is filled in.
  perf_event_attr attr;
  bool is_uprobe = false;
  /// It runs before each sample, if there is one.
  BpfCapture* bpf = nullptr;
  std::size_t wanted_samples = 1;
  /// What to do if the event opens and stays silent.
  std::string_view remedy;
};

/// Returns whether the sample counts. `from_bpf` is null unless the BPF program sent something for it.
using Observer = std::function<bool(const RawSample& sample, const UserState* from_bpf)>;

/// Runs trials within one allowance of time.
class Bench {
 public:
  explicit Bench(std::uint64_t deadline_ns) : deadline_ns_(deadline_ns) {}

  /// Returns how many samples counted: fewer than wanted if time ran out, and never none. Throws Error.
  std::size_t run(const Trial& trial, const Observer& observe) const;

 private:
  std::uint64_t deadline_ns_;
};

}  // namespace regprof::doctor
