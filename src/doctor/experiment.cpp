#include "doctor/experiment.h"

#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>

#include "abi/perf_slots.h"
#include "base/text/quantity.h"
#include "capture/bpf/bpf_capture.h"
#include "capture/events/event_choice.h"
#include "capture/events/event_layout.h"
#include "capture/rings/stack_joiner.h"
#include "doctor/test_process.h"
#include "perfdata/records/record_codec.h"

namespace regprof::doctor {
namespace {

constexpr std::size_t kExperimentRingBytes = 128 << 10;
constexpr std::uint64_t kClockPeriodNs = 500'000;
constexpr std::uint64_t kShortestExperimentNs = 200'000'000;
constexpr std::uint64_t kLongestExperimentNs = 1'500'000'000;
/// An event that has given nothing while its task ran this long will give nothing.
constexpr std::uint64_t kExperimentCpuTimeNs = 300'000'000;
constexpr int kReadIntervalMs = 2;

/// The CPUs that we may run on, the current one first.
std::vector<int> usable_cpus() {
  std::vector<int> cpus{std::max(sched_getcpu(), 0)};
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (cpu != cpus.front() && CPU_ISSET(static_cast<std::size_t>(cpu), &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

/// An experiment's child, with its event open and its ring.
class RunningExperiment {
 public:
  RunningExperiment(const Experiment& experiment, int cpu) : child_(experiment.program, cpu), event_{experiment.attr} {
    rings_.push_back({.cpu = cpu, .samples = PerfRing::map(cpu, kExperimentRingBytes, kExperimentRingBytes / 4)});
    if (!rings_.front().samples)
      throw EarlyFinding(Status::untestable, "the locked-memory limit leaves no room for a ring");

    const std::string path = child_.path();
    perf_event_attr& attr = event_.attr;
    if (experiment.is_uprobe) attr.uprobe_path = reinterpret_cast<std::uintptr_t>(path.c_str());
    attr.sample_type |= kCommonFields | PERF_SAMPLE_IP;
    attr.disabled = 1;
    attr.enable_on_exec = 1;
    attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    descriptor_ = open_perf_event(attr, {.id = child_.pid()}, cpu);
    if (!descriptor_) throw refusal(errno, experiment.event_name, attr);
    ioctl(descriptor_.get(), PERF_EVENT_IOC_ID, &id_);
    rings_.front().samples->connect(descriptor_);
    if (experiment.bpf != nullptr) {
      experiment.bpf->connect(rings_, {.id = child_.pid()});
      experiment.bpf->attach(descriptor_, false);
    }
    child_.release();
  }

  [[nodiscard]] const TestProcess& child() const { return child_; }

  /// Returns how many samples counted, which is at most `most`.
  std::size_t read(std::size_t most, const SampleCheck& check_sample) {
    PerfRing& ring = *rings_.front().samples;
    ring.refresh();
    std::size_t counted = 0;
    for (Bytes bytes = ring.front(); !bytes.empty() && counted < most; ring.pop(bytes), bytes = ring.front()) {
      if (record_header(bytes).type != PERF_RECORD_SAMPLE) continue;
      const bool is_message = record_event_id(bytes, event_.attr) != id_;
      const Record record = decode_record(bytes, is_message ? bpf_messages_ : event_);
      const RawSample& sample = std::get<RawSample>(record.body);
      if (is_message) {
        joiner_.take(sample);
      } else if (check_sample(sample, joiner_.state_for(sample))) {
        ++counted;
      }
    }
    ring.release();
    return counted;
  }

 private:
  TestProcess child_;
  Event event_;
  Event bpf_messages_{bpf_message_layout()};
  std::vector<CpuRings> rings_;
  FileDescriptor descriptor_;
  std::uint64_t id_ = 0;
  StackJoiner joiner_;
};

}  // namespace

Abi kernel_abi() {
  if (const std::optional<Abi> abi = running_kernel_abi()) return *abi;
  throw EarlyFinding(Status::untestable, "regprof does not know this architecture's registers");
}

std::optional<int> cpu_for(perf_event_attr attr) {
  attr.disabled = 1;
  int error = 0;
  for (const int cpu : usable_cpus()) {
    if (open_perf_event(attr, {.id = 0}, cpu)) return cpu;
    error = errno;
    if (error != ENOENT && error != ENODEV) break;
  }
  errno = error;
  return std::nullopt;
}

Error refusal(int error, std::string_view name, const perf_event_attr& attr) {
  // For these errors `record`'s remedy is to run the doctor, which is no help here.
  if (error != ENOENT && error != ENODEV && error != EINVAL && error != EOPNOTSUPP) {
    return explain_refusal(error, name, attr, {.id = 0});
  }
  if (attr.type != PERF_TYPE_HARDWARE) {
    return Error(fmt::format("this kernel or CPU does not support {} ({})", name, errno_text(error)),
                 "Use a distribution's standard kernel, outside any sandbox that emulates one.");
  }
  return Error(fmt::format("no hardware counter samples {} ({})", name, errno_text(error)),
               "Use `-e cpu-clock`, or a machine with this counter; a virtual one needs its host to expose the PMU.");
}

perf_event_attr clock_event() {
  perf_event_attr attr = software_event(PERF_COUNT_SW_CPU_CLOCK);
  attr.sample_period = kClockPeriodNs;
  return with_registers(attr, PERF_SAMPLE_REGS_USER);
}

perf_event_attr with_registers(perf_event_attr attr, std::uint64_t sample_field) {
  attr.sample_type |= sample_field;
  (sample_field == PERF_SAMPLE_REGS_USER ? attr.sample_regs_user : attr.sample_regs_intr) = granted_slots(kernel_abi());
  return attr;
}

RegisterSet registers_of(const RawRegisters& raw, Abi task) {
  return registers_from_slots(kernel_abi(), task, raw.mask, raw.values);
}

std::size_t ExperimentRunner::run(const Experiment& experiment, const SampleCheck& check_sample) const {
  const std::uint64_t now_ns = monotonic_ns();
  const std::uint64_t end_ns = std::clamp(deadline_ns_, now_ns + kShortestExperimentNs, now_ns + kLongestExperimentNs);
  const std::optional<int> counter_cpu =
      is_hardware_event(experiment.attr) && !experiment.is_uprobe ? cpu_for(experiment.attr) : std::nullopt;
  RunningExperiment running(experiment, counter_cpu.value_or(usable_cpus().front()));
  std::size_t counted = 0;
  bool has_run = false;
  do {
    poll(nullptr, 0, kReadIntervalMs);
    has_run = running.child().cpu_time_ns() >= kExperimentCpuTimeNs;
    counted += running.read(experiment.wanted_samples - counted, check_sample);
    running.child().require_alive();
  } while (counted < experiment.wanted_samples && !has_run && monotonic_ns() < end_ns);

  if (counted != 0) return counted;
  if (!has_run) throw EarlyFinding(Status::untestable, "the machine is too busy to run the test program in time");
  throw EarlyFinding(Status::failed,
                     fmt::format("{} opens, but gave no sample of the {} test program in {}", experiment.event_name,
                                 name(experiment.program.abi), format_duration(kExperimentCpuTimeNs)),
                     std::string(experiment.remedy));
}

}  // namespace regprof::doctor
