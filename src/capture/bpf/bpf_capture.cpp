#include "capture/bpf/bpf_capture.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <random>

#include "capture/bpf/variables_protocol.h"
#include "capture/events/event_layout.h"
#include "capture/events/kernel_access.h"
#include "capture/events/kernel_bugs.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

// NOLINTNEXTLINE(modernize-avoid-c-arrays): its size comes from the file.
alignas(8) constexpr unsigned char kBpfObject[] = {

#include "copy_stack.bpf.inc"
};

Error bpf_failure(const std::string& reason, int error) {
  if (error == EPERM) {
    return Error("BPF needs root, or CAP_BPF and CAP_PERFMON", "Run regprof with sudo, or use `--capture perf`.");
  }
  return Error(reason + ": " + errno_text(error), "Use `--capture perf`. BPF needs Linux 5.17 with BTF.");
}

bool lacks_bpf_loop() {
  // BPF_FUNC_loop, which the headers of such a kernel lack too.
  constexpr auto kLoopHelper = static_cast<bpf_func_id>(181);
  return libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, kLoopHelper, nullptr) == 0;
}

void check_kernel_survives_bpf() {
  const KernelVersion version = KernelVersion::running();
  const char* has_fix = std::getenv("REGPROF_KERNEL_HAS_USERCOPY_FIX");
  if ((has_fix != nullptr && std::string_view(has_fix) == "1") || !bpf_user_reads_can_deadlock(version)) return;
  throw Error("BPF can deadlock Linux " + version.text() + " with CONFIG_HARDENED_USERCOPY",
              "Use `--capture perf`, or Linux 6.4, 6.1.36 or 6.3.10 and their later updates. If this kernel has commit "
              "d319f344561d, set REGPROF_KERNEL_HAS_USERCOPY_FIX=1.");
}

}  // namespace

bool BpfCapture::is_permitted() {
  // Only a privileged process may make a map of this kind, and asking is much quicker than a load that fails.
  return static_cast<bool>(FileDescriptor(bpf_map_create(BPF_MAP_TYPE_LRU_HASH, nullptr, 4, 4, 1, nullptr)));
}

BpfCapture::BpfCapture(const CaptureOptions& options) : object_(nullptr, bpf_object__close) {
  if (sizeof kBpfObject == 1) throw bpf_failure("there is no BPF program for this architecture", ENOTSUP);
  libbpf_set_print(nullptr);
  if (!is_permitted()) throw bpf_failure("the kernel refuses BPF", errno);
  check_kernel_survives_bpf();
  object_.reset(bpf_object__open_mem(kBpfObject, sizeof kBpfObject, nullptr));
  if (!object_) throw bpf_failure("the BPF object does not open", errno);

  const auto cpu_slots = static_cast<std::uint32_t>(possible_cpus().back() + 1);
  bpf_map* flows = bpf_object__find_map_by_name(object_.get(), "flows");
  bpf_map__set_max_entries(flows, cpu_slots);
  bpf_map__set_max_entries(bpf_object__find_map_by_name(object_.get(), "rings"), cpu_slots);
  bpf_program* probe_program = bpf_object__find_program_by_name(object_.get(), "regprof_call");
  bpf_program__set_autoload(probe_program, !options.calls.empty());
  bpf_program__set_autoload(bpf_object__find_program_by_name(object_.get(), "regprof_enter"),
                            !options.variables.empty());
  for (const char* name : {"plans", "calls", "thread_calls"}) {
    constexpr std::uint32_t kVariableEntries = 2048;
    if (options.reads_variables())
      bpf_map__set_max_entries(bpf_object__find_map_by_name(object_.get(), name), kVariableEntries);
  }
  const std::uint64_t pid_namespace = options.off_cpu && options.wakers ? own_pid_namespace() : 0;
  bpf_program__set_autoload(bpf_object__find_program_by_name(object_.get(), "regprof_wakeup"), pid_namespace != 0);
  constexpr std::uint32_t kMostProcesses = 16384;
  if (pid_namespace != 0)
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object_.get(), "recorded_processes"), kMostProcesses);
  const stack_settings settings{
      .most_stack_bytes = std::min(options.stack_bytes != 0 ? options.stack_bytes : UINT64_MAX, kMostBpfStackBytes),
      .reads_variables = options.reads_variables(),
      .pid_namespace = pid_namespace};
  bpf_map__set_initial_value(bpf_object__find_map_by_name(object_.get(), ".rodata"), &settings, sizeof settings);
  if (const int status = bpf_object__load(object_.get()); status != 0) {
    if (lacks_bpf_loop()) throw Error("BPF needs Linux 5.17, and this kernel is older", "Use `--capture perf`.");
    throw bpf_failure("the BPF program does not load", -status);
  }
  sampling_program_ = bpf_program__fd(bpf_object__find_program_by_name(object_.get(), "regprof_sample"));
  probe_program_ = bpf_program__fd(probe_program);

  void* shared =
      mmap(nullptr, cpu_slots * sizeof(stack_flow), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(flows), 0);
  if (shared == MAP_FAILED) throw bpf_failure("the BPF program's memory cannot be mapped", errno);
  flows_ = {static_cast<stack_flow*>(shared), cpu_slots};
  set_budget({});
}

BpfCapture::~BpfCapture() { munmap(flows_.data(), flows_.size_bytes()); }

void BpfCapture::connect(const std::vector<CpuRings>& rings, Subject writer) {
  // A refusal must come now, while dumps are still a way out.
  attach(open_perf_event(software_event(PERF_COUNT_SW_CPU_CLOCK), {.id = 0}, -1), false);
  for (const CpuRings& each : rings) connect(each, writer);
}

FileDescriptor BpfCapture::connect(const CpuRings& rings, Subject writer) {
  // It belongs to a CPU, but carries only what our program writes for the target's samples.
  FileDescriptor output = open_perf_event(output_attr_, writer, rings.cpu);
  if (!output && errno == EINVAL && outputs_.empty()) {
    output_attr_.read_format = 0;
    output = open_perf_event(output_attr_, writer, rings.cpu);
  }
  if (!output) throw bpf_failure("the BPF program's output does not open", errno);
  rings.samples->connect(output);
  flows_[static_cast<std::size_t>(rings.cpu)].ring_budget_bytes = rings.samples->size() / 8 * 5;
  const int fd = output.get();
  if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(object_.get(), "rings"), &rings.cpu, &fd, BPF_ANY) != 0) {
    throw bpf_failure("the BPF program's output cannot be set", errno);
  }
  return std::exchange(outputs_[rings.cpu], std::move(output));
}

void BpfCapture::set_budget(const CopyBudget& budget) {
  std::random_device random;
  for (stack_flow& flow : flows_) {
    flow.bytes_per_microsecond = budget.bytes_per_microsecond;
    flow.sample_budget_ns = budget.sample_ns;
    flow.cheap_bytes = budget.cheap_bytes;
    flow.longest_copy_ns = budget.longest_ns;
    flow.turn = random();
  }
}

void BpfCapture::attach(const FileDescriptor& event, bool is_probe) const {
  if (ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, is_probe ? probe_program_ : sampling_program_) == 0) return;
  // All events on one probe share its programs.
  if (!is_probe || errno != EEXIST) throw bpf_failure("the BPF program cannot be attached", errno);
}

void BpfCapture::add_interpreter(const program_key& program, const interpreter& description) const {
  bpf_map_update_elem(bpf_object__find_map_fd_by_name(object_.get(), "interpreters"), &program, &description, BPF_ANY);
}

void BpfCapture::add_vm(const program_key& program, const vm_layout& layout) const {
  bpf_map_update_elem(bpf_object__find_map_fd_by_name(object_.get(), "vm_layouts"), &program, &layout, BPF_ANY);
}

void BpfCapture::set_plan(const plan_key& key, const read_plan& plan) const {
  bpf_map_update_elem(bpf_object__find_map_fd_by_name(object_.get(), "plans"), &key, &plan, BPF_ANY);
}

void BpfCapture::attach_entry(const FileDescriptor& event) const {
  const int program = bpf_program__fd(bpf_object__find_program_by_name(object_.get(), "regprof_enter"));
  if (ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program) != 0 && errno != EEXIST)
    throw bpf_failure("the BPF program cannot be attached", errno);
}

bool BpfCapture::watch_wakeups(std::span<const std::uint32_t> pids) {
  const int processes = bpf_object__find_map_fd_by_name(object_.get(), "recorded_processes");
  const std::uint8_t yes = 1;
  for (const std::uint32_t pid : pids) bpf_map_update_elem(processes, &pid, &yes, BPF_ANY);
  const int program = bpf_program__fd(bpf_object__find_program_by_name(object_.get(), "regprof_wakeup"));
  wakeup_link_ = FileDescriptor(program >= 0 ? bpf_raw_tracepoint_open("sched_waking", program) : -1);
  return static_cast<bool>(wakeup_link_);
}

void BpfCapture::acknowledge(int cpu, std::uint64_t total_bytes) {
  __atomic_store_n(&flows_[static_cast<std::size_t>(cpu)].bytes_received, total_bytes, __ATOMIC_RELEASE);
}

}  // namespace regprof
