#include "capture/scripts/vm_watch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

#include "base/os/target_memory.h"
#include "base/text/quantity.h"
#include "capture/scripts/program_key.h"
#include "capture/target/procfs.h"

namespace regprof {

void VmWatch::add(std::uint32_t pid, const LoadedVm& vm) {
  if (has(pid)) return;
  if (vm.file.needs_memory && !ProcessMemory(pid).get<std::byte>(vm.code) && errno == EPERM) {
    return diagnostics_.warn(fmt::format(
        "{} gets native stacks without its own frames: regprof may not read its memory. Run regprof with sudo.",
        vm.file.name));
  }
  Process& process = processes_[pid];
  process.record = {++serial_, vm.runtime, vm.code.value, vm.code.value - vm.file.code.value};
  process.reading_delay_ns = static_cast<std::uint64_t>(std::chrono::nanoseconds(vm.file.reading_delay).count());
  if (bpf_ != nullptr) process.describe_for_bpf = vm.file.describe_for_bpf;
  process.warm_reading_delay_ns =
      static_cast<std::uint64_t>(std::chrono::nanoseconds(vm.file.warm_reading_delay).count());
  process.added_ns = monotonic_ns();
  // A program that uses the library may wait for its own child, and would take a tracer's stops for the child's end.
  const bool is_hosts_child = is_attached_ && status_field(std::to_string(pid), "PPid") == std::to_string(getpid());
  if (holds_exits_ && vm.file.keeps_tables_until_exit && !is_hosts_child)
    process.hold = std::make_unique<ExitHold>(pid);
  update_delay();
}

void VmWatch::forget(std::uint32_t pid) {
  if (processes_.erase(pid) != 0) update_delay();
}

void VmWatch::release(std::uint32_t pid) {
  if (const auto process = processes_.find(pid); process != processes_.end()) process->second.hold.reset();
}

Bytes VmWatch::record_for(const RawSample& sample) {
  const auto process = processes_.find(sample.pid);
  if (process == processes_.end()) return {};
  if (process->second.describe_for_bpf && sample.time_ns >= process->second.next_attempt_ns)
    tell_bpf(sample.pid, process->second);
  // In a time namespace the two clocks differ. Read in this order, they err on the late side, which is the safe one.
  const std::uint64_t age_ns = kernel_time_ns() - sample.time_ns;
  record_ = process->second.record;
  record_.time_ns = monotonic_ns() - age_ns;
  constexpr std::uint64_t kWarmUpNs = 3'000'000'000;
  if (process->second.warm_reading_delay_ns != 0 && record_.time_ns > process->second.added_ns + kWarmUpNs) {
    process->second.reading_delay_ns = std::exchange(process->second.warm_reading_delay_ns, 0);
    update_delay();
  }
  return std::as_bytes(std::span(&record_, 1));
}

void VmWatch::tell_bpf(std::uint32_t pid, Process& process) const {
  // A VM takes a few hundredths of a second to start, or minutes with a huge heap. The pause doubles.
  constexpr std::uint64_t kFirstPauseNs = 20'000'000;
  constexpr unsigned kMostAttempts = 16;
  const std::optional<vm_layout> layout = process.describe_for_bpf(ProcessMemory(pid), process.record.load_bias);
  const std::optional<program_key> program = layout && layout->tag != 0 ? program_of(pid) : std::nullopt;
  if (layout && program) bpf_->add_vm(*program, *layout);
  process.next_attempt_ns = kernel_time_ns() + (kFirstPauseNs << process.attempts);
  if (layout || ++process.attempts == kMostAttempts) process.describe_for_bpf = nullptr;
}

void VmWatch::note_progress(std::uint64_t time_ns) {
  for (const auto& [pid, process] : processes_) {
    if (process.hold) process.hold->note_progress(time_ns);
  }
}

void VmWatch::stop() {
  holds_exits_ = false;
  for (auto& [pid, process] : processes_) process.hold.reset();
}

void VmWatch::update_delay() {
  std::uint64_t shortest_ns = UINT64_MAX;
  for (const auto& [pid, process] : processes_) shortest_ns = std::min(shortest_ns, process.reading_delay_ns);
  reading_delay_ns_ = shortest_ns;
}

}  // namespace regprof
