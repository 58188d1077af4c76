#include "capture/scripts/stopping_sampler.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/target_memory.h"
#include "capture/bpf/bpf_capture.h"
#include "capture/events/kernel_access.h"
#include "capture/target/procfs.h"
#include "perfdata/records/record_codec.h"

namespace regprof {
namespace {

constexpr std::size_t kRedZoneBytes = 128;

std::unique_ptr<PerfRing> open_stopping_event(const perf_event_attr& attr, std::uint32_t tid) {
  FileDescriptor event = open_perf_event(attr, {.id = static_cast<int>(tid)}, -1);
  if (!event || !stop_thread_on_event(event.get(), tid, TrapSignal::quiet)) return nullptr;
  std::unique_ptr<PerfRing> ring = PerfRing::map(std::move(event), static_cast<std::size_t>(getpagesize()));
  if (ring) ioctl(ring->fd(), PERF_EVENT_IOC_ENABLE, 0);
  return ring;
}

/// Empties a thread's ring, and gives the sample that caused this stop, if one did. Its fields are all numbers.
std::optional<Record> take_sample(PerfRing* ring, const Event& written, const StoppedThread& thread) {
  if (ring == nullptr) return std::nullopt;
  Record record;
  std::size_t count = 0;
  ring->refresh();
  for (Bytes bytes = ring->front(); !bytes.empty(); ring->pop(bytes), bytes = ring->front()) {
    decode_record(bytes, written, std::endian::native, record);
    ++count;
  }
  ring->release();
  // While a thread blocks the signal, its samples pile up. It then stops in the call that unblocks it.
  const auto* sample = std::get_if<RawSample>(&record.body);
  const bool is_fresh =
      count == 1 && sample != nullptr && (sample->ip == thread.pc().value || !thread.is_in_system_call());
  return is_fresh ? std::optional(record) : std::nullopt;
}

void check_stopping_is_possible(const StoppedSamples& samples) {
  const std::string remedy = "Record as root with `--capture bpf`.";
  if (samples.options().target.is_cpu_wide()) {
    throw Error("without BPF its threads must be stopped, which is done only to a command or with -p", remedy);
  }
  if (samples.events().empty() || !samples.options().calls.empty()) {
    throw Error("without BPF they are read only for counters of user code, with no --call, -b, -d or -I", remedy);
  }
}

}  // namespace

StoppingSampler::StoppingSampler(std::uint32_t pid, const interpreter& description, Address first_sp,
                                 StoppedSamples& samples)
    : pid_(pid), description_(description), first_sp_(first_sp), samples_(samples) {
  check_stopping_is_possible(samples);
  const Target& target = samples.options().target;
  std::vector<std::uint32_t> lone_threads = target.tids;
  std::erase_if(lone_threads, [&](std::uint32_t tid) { return process_of(tid) != pid; });
  const bool is_whole = lone_threads.empty() || std::ranges::count(target.pids, pid) != 0;
  const int error = is_whole ? tracer_.start({pid}, {}) : tracer_.start({}, lone_threads);
  const std::lock_guard lock(mutex_);
  if (error == 0 || !threads_.empty()) return;
  throw Error("without BPF its threads must be stopped, and ptrace says: " + errno_text(error),
              "Detach any debugger, or record as root with `--capture bpf`.");
}

StoppingSampler::~StoppingSampler() {
  {
    // The events end first, so that no signal of theirs outlasts the tracer.
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
    threads_.clear();
  }
  tracer_.stop();
}

void StoppingSampler::on_thread(const ThreadIdentity& thread) {
  const std::lock_guard lock(mutex_);
  if (is_ending_ || thread.pid != pid_ || thread.tracer_tid != static_cast<std::uint32_t>(gettid())) return;
  Rings& rings = threads_[thread.tid];
  rings.clear();
  for (const StoppingEvent& event : samples_.events())
    rings.push_back(open_stopping_event(event.written.attr, thread.tid));
  if (rings.front() || is_exiting(thread.tid)) return;
  samples_.diagnostics().warn(
      "some threads get no script frames, for each needs a descriptor and two pages of locked memory; raise "
      "`ulimit -n` and `ulimit -l`, or make room with a smaller -m");
}

void StoppingSampler::on_exec(std::uint32_t /*pid*/) {
  const std::lock_guard lock(mutex_);
  threads_.clear();
}

void StoppingSampler::on_exit(std::uint32_t tid) {
  const std::lock_guard lock(mutex_);
  threads_.erase(tid);
}

void StoppingSampler::on_stop(const StoppedThread& thread) {
  const std::lock_guard lock(mutex_);
  const auto rings = threads_.find(thread.tid());
  const std::optional<ThreadRegisters> registers = thread.registers();
  if (rings == threads_.end() || !registers) return;
  for (std::size_t index = 0; index < rings->second.size(); ++index) {
    const StoppingEvent& event = samples_.events()[index];
    std::optional<Record> record = take_sample(rings->second[index].get(), event.written, thread);
    if (!record) continue;
    auto& sample = std::get<RawSample>(record->body);
    const std::vector<int>& cpus = samples_.options().cpus;
    if (!cpus.empty() && std::ranges::count(cpus, static_cast<int>(sample.cpu)) == 0) continue;

    const perf_event_attr& delivered = event.delivered->attr;
    const std::vector<std::uint64_t> dump = registers->dump(delivered.sample_regs_user);
    if (!sample.has(PERF_SAMPLE_PERIOD)) sample.period = delivered.sample_period;
    sample.fields = delivered.sample_type;
    sample.id = event.delivered->ids.front();
    // A counter's interrupt can let the thread run on for a few instructions before the signal comes.
    sample.misc = PERF_RECORD_MISC_USER;
    sample.ip = thread.pc().value;
    sample.user_regs = {PERF_SAMPLE_REGS_ABI_64, delivered.sample_regs_user & ThreadRegisters::kSlots, Words(dump)};
    add_user_state(thread, *registers, sample);
    record->event = event.delivered;
    samples_.add(*record);
  }
}

void StoppingSampler::add_user_state(const StoppedThread& thread, const ThreadRegisters& registers, RawSample& sample) {
  const Address start = thread.sp() - kRedZoneBytes;
  const std::size_t wanted = kRedZoneBytes + live_stack_bytes(thread.sp(), {registers.thread_pointer});
  if (stack_.size() < wanted) stack_.resize(wanted);
  const Bytes copy = Bytes(stack_).first(ProcessMemory(thread.tid()).read_some(start, std::span(stack_).first(wanted)));
  const Bytes red_zone = copy.first(std::min(copy.size(), kRedZoneBytes));
  regions_ = {{{start, red_zone}, {{}, walker_.walk(description_, thread.tid(), registers, thread.sp()), FRAMES_TAG}}};
  sample.user_stack = copy.subspan(red_zone.size());
  sample.user_stack_capacity = sample.user_stack.size();
  sample.memory = regions_;
}

/// As the BPF program judges it: a thread library keeps a thread's own data above its stack.
std::size_t StoppingSampler::live_stack_bytes(Address sp, Address thread_pointer) const {
  constexpr std::uint64_t kEntrySlackBytes = 64;
  constexpr std::uint64_t kUnknownStackBytes = 256 << 10;
  const std::uint64_t asked = samples_.options().stack_bytes;
  const std::uint64_t most = asked != 0 ? std::min(asked, kMostBpfStackBytes) : kMostBpfStackBytes;
  for (const Address end : {first_sp_ + kEntrySlackBytes, thread_pointer}) {
    if (end - sp <= kMostBpfStackBytes) return std::min(end - sp, most);
  }
  return std::min(kUnknownStackBytes, most);
}

}  // namespace regprof
