#include "capture/events/event_layout.h"

#include <algorithm>
#include <ctime>

#include "abi/abi.h"
#include "abi/perf_slots.h"
#include "capture/calls/returns/probe_hit.h"
#include "capture/events/event_group.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

// A dump takes its full size in the ring, however little of it is live, so a small ring trades depth against losses.
/// A ring that fills sooner than this loses samples while the reader waits for a busy CPU.
constexpr std::uint64_t kLeastRingMilliseconds = 8;
/// Below this, ordinary programs lose more stacks to the cut than samples to a full ring.
constexpr std::uint64_t kLeastUsefulDumpBytes = 16 << 10;

bool has_user_state(const Event& event) {
  const bool is_wait_without_samples = event.role == EventRole::off_cpu && event.attr.exclude_kernel;
  return event.role != EventRole::tracking && !is_wait_without_samples && !only_counts(event);
}

bool wants_stack(const Event& event, const CaptureOptions& options) {
  return has_user_state(event) && options.call_graph == CallGraph::dwarf && running_kernel_abi();
}

void add_tracking(perf_event_attr& attr, const LayoutRules& rules) {
  attr.mmap = 1;
  attr.mmap2 = 1;
  attr.mmap_data = rules.options.data_addresses;
  if (rules.kernel.maps_with_build_ids) ask_for_build_ids(attr);
  attr.comm = 1;
  attr.comm_exec = 1;
  attr.task = 1;
  attr.ksymbol = rules.kernel.samples_kernel_code && rules.kernel.reports_kernel_symbols;
}

void add_counter_fields(perf_event_attr& attr, const CaptureOptions& options) {
  if (attr.type == PERF_TYPE_TRACEPOINT) attr.sample_type |= PERF_SAMPLE_RAW;
  if (options.data_addresses) attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
  if (options.branch_filter == 0) return;
  attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  attr.branch_sample_type = options.branch_filter;
}

void add_registers(perf_event_attr& attr, EventRole role, const CaptureOptions& options) {
  const std::optional<Abi> kernel = running_kernel_abi();
  if (!kernel) return;
  attr.sample_type |= PERF_SAMPLE_REGS_USER;
  attr.sample_regs_user |= granted_slots(*kernel);
  if (role == EventRole::wakeup) return;
  attr.sample_regs_user |= options.kept_user_slots;
  if (options.kept_intr_slots == 0 || role == EventRole::off_cpu) return;
  attr.sample_type |= PERF_SAMPLE_REGS_INTR;
  attr.sample_regs_intr = granted_slots(*kernel) | options.kept_intr_slots;
}

std::uint32_t dump_bytes(const perf_event_attr& attr, const LayoutRules& rules) {
  std::uint64_t most = kMostDumpBytes;
  // The kernel shortens a dump to fit the record's 16-bit size, but forgets the fields that come after it.
  if ((attr.sample_type & (PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_DATA_SRC)) != 0) {
    const auto chain = static_cast<std::uint64_t>(kernel_setting("perf_event_max_stack").value_or(127));
    const bool has_bulk = (attr.sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK)) != 0;
    most -= std::min<std::uint64_t>(1024 + 8 * chain + (has_bulk ? 8192 : 0), most / 2);
  }
  if (rules.options.stack_bytes != 0) {
    most = std::min(most, (rules.options.stack_bytes + 7) / 8 * 8);
  } else if (attr.freq && attr.sample_freq != 0) {
    const std::uint64_t affordable = rules.ring_bytes * 1000 / (kLeastRingMilliseconds * attr.sample_freq) / 8 * 8;
    most = std::min(most, std::max(affordable, kLeastUsefulDumpBytes));
  }
  return static_cast<std::uint32_t>(std::min(most, rules.ring_bytes / 8));
}

}  // namespace

bool LayoutRules::takes_stack_by_bpf(const Event& event) const {
  if (!has_bpf || !wants_stack(event, options)) return false;
  const perf_event_attr& attr = event.attr;
  // A program on a tracepoint runs at every hit: in any process for the kernel's own, and sampled or not.
  if (attr.type == PERF_TYPE_TRACEPOINT) return event.role == EventRole::call && !attr.freq && attr.sample_period <= 1;
  // With a program attached, older arm64 kernels do not step over a breakpoint, and the task spins on it.
  if (attr.type == PERF_TYPE_BREAKPOINT) return running_kernel_abi() == Abi::x86_64;
  return event.role != EventRole::call;
}

perf_event_attr LayoutRules::kernel_attr(const Event& event) const {
  perf_event_attr attr = event.attr;
  attr.size = sizeof attr;
  attr.disabled = 1;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  attr.sample_id_all = 1;
  attr.sample_type |= kCommonFields;
  if (kernel.counts_losses && !only_counts(event)) attr.read_format |= PERF_FORMAT_LOST;
  if (event.role == EventRole::tracking) add_tracking(attr, *this);
  if (!has_user_state(event)) return attr;

  attr.sample_type |= PERF_SAMPLE_IP;
  // A software event that is asked for its period ignores a fixed one, and samples every time.
  if (attr.freq || attr.sample_period == 1) attr.sample_type |= PERF_SAMPLE_PERIOD;
  if (event.role == EventRole::counter) add_counter_fields(attr, options);
  if (event.role == EventRole::call && options.returns) attr.sample_type |= PERF_SAMPLE_RAW;
  add_registers(attr, event.role, options);
  if (options.call_graph == CallGraph::none) return attr;

  attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
  attr.exclude_callchain_kernel = attr.exclude_kernel;
  if (!wants_stack(event, options)) return attr;
  // A precise event can replace the ip among the registers. The chain's first user entry is the one that fits sp.
  // Without BPF, the rest of the chain is all that is seen of a stack that the task has switched away from.
  attr.exclude_callchain_user = attr.precise_ip == 0 && (takes_stack_by_bpf(event) || event.role == EventRole::call);
  if (takes_stack_by_bpf(event) && event.role != EventRole::call) return attr;
  attr.sample_type |= PERF_SAMPLE_STACK_USER;
  attr.sample_stack_user = dump_bytes(attr, *this);
  if (event.role != EventRole::call) return attr;
  if (takes_stack_by_bpf(event)) {
    // The program sends no stack when the ring is nearly full, or when the kernel preempts it.
    attr.sample_stack_user = std::min(attr.sample_stack_user, kLeastCallStackBytes);
  } else if (options.stack_bytes == 0) {
    // Calls come in bursts, and a dump takes its full size in the ring however little of it is live.
    const std::uint64_t share = std::max<std::uint64_t>(ring_bytes / 128, 8192);
    attr.sample_stack_user = static_cast<std::uint32_t>(std::min<std::uint64_t>(attr.sample_stack_user, share));
  }
  return attr;
}

perf_event_attr LayoutRules::delivered_attr(const Event& event) const {
  perf_event_attr attr = kernel_attr(event);
  if (event.role != EventRole::tracking) attr.sample_type |= PERF_SAMPLE_PERIOD;
  attr.read_format &= PERF_FORMAT_ID | PERF_FORMAT_GROUP;
  // The counts are delivered as totals. Readers take those of an inherited event to be each thread's own.
  if (event.samples(PERF_SAMPLE_READ)) attr.inherit = 0;
  attr.context_switch = 0;
  if (event.role == EventRole::call) attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_RAW};
  if (takes_stack_by_bpf(event)) {
    attr.sample_type |= PERF_SAMPLE_STACK_USER;
    attr.sample_stack_user = kMostDumpBytes;
  }
  return attr;
}

perf_event_attr LayoutRules::exit_attr() const {
  perf_event_attr attr = software_event(PERF_COUNT_SW_DUMMY);
  attr.sample_period = 1;
  attr.sample_id_all = 1;
  attr.sample_type = kCommonFields | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attr.sample_regs_user = exit_register_slots(running_kernel_abi().value_or(Abi::x86_64));
  attr.sample_stack_user = 8;
  if (kernel.counts_losses) attr.read_format = PERF_FORMAT_LOST;
  return attr;
}

perf_event_attr with_sample_fields_of(perf_event_attr sampler, const perf_event_attr& counted) {
  sampler.type = counted.type;
  sampler.config = counted.config;
  sampler.config1 = counted.config1;
  sampler.config2 = counted.config2;
  sampler.bp_type = counted.bp_type;
  return with_modes_of(counted, sampler);
}

perf_event_attr counting_member_attr(const perf_event_attr& sampler, const perf_event_attr& member) {
  perf_event_attr attr = with_sample_fields_of(sampler, member);
  attr.sample_period = 0;
  attr.precise_ip = 0;
  attr.freq = attr.pinned = attr.exclusive = 0;
  return attr;
}

perf_event_attr with_modes_of(const perf_event_attr& other, perf_event_attr attr) {
  attr.exclude_user = other.exclude_user;
  attr.exclude_kernel = other.exclude_kernel;
  attr.exclude_hv = other.exclude_hv;
  attr.exclude_host = other.exclude_host;
  attr.exclude_guest = other.exclude_guest;
  return attr;
}

perf_event_attr bpf_message_layout() {
  perf_event_attr attr = software_event(PERF_COUNT_SW_BPF_OUTPUT);
  attr.disabled = 0;
  attr.sample_id_all = 1;
  attr.sample_type = kCommonFields | PERF_SAMPLE_RAW;
  attr.read_format = PERF_FORMAT_LOST;
  return attr;
}

}  // namespace regprof
