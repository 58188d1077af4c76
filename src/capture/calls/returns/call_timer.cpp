#include "capture/calls/returns/call_timer.h"

#include "runtimes/go/bpf_record.h"
#include "runtimes/go/goroutines.h"

namespace regprof {
namespace {

/// BPF finds it also while the thread is on its system stack or in C code. The register holds it only in Go code.
std::uint64_t goroutine_of(const RawSample& sample, const RegisterSet& registers) {
  const Words record = SampleMemory{{}, sample.memory}.record(GO_TAG);
  if (record.size() > GO_GOROUTINE) return record[GO_GOROUTINE];
  const std::optional<Register> reg = go::goroutine_register(registers.abi());
  return reg ? registers.get(*reg).value_or(0) : 0;
}

}  // namespace

void CallTimer::take_holds(const Record& next) {
  while (const auto hold = holds_.take_until(next.origin.time_ns.value_or(0)))
    matcher_.note_hold(hold->tid, hold->end_ns);
}

void CallTimer::take_exit(const ProbeTag& tag, const Record& record, Outbox& out) {
  take_holds(record);
  const auto* sample = std::get_if<RawSample>(&record.body);
  if (sample == nullptr) return;
  if (const std::optional<ProbeHit> hit = decode_hit(tag, *sample)) matcher_.exit(*hit, out);
}

void CallTimer::observe(Record& record, Outbox& out) {
  take_holds(record);
  if (matcher_.is_empty()) return;
  const std::uint64_t time_ns = record.origin.time_ns.value_or(0);
  if (auto* sample = std::get_if<RawSample>(&record.body)) return observe_sample(*sample);
  if (const auto* task = std::get_if<TaskRecord>(&record.body); task != nullptr && task->is_exit)
    matcher_.end_thread(task->pid, task->tid, time_ns, out);
  if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec)
    matcher_.end_process(comm->pid, time_ns, out);
}

void CallTimer::observe_sample(RawSample& sample) {
  const std::optional<RegisterSet> registers = live_user_registers(sample);
  if (!registers) return;
  matcher_.see_thread(sample.pid, sample.tid, registers->sp().value_or(0), sample.time_ns);
  const std::uint64_t goroutine = has_goroutines_ ? goroutine_of(sample, *registers) : 0;
  if (goroutine != 0 && matcher_.is_in_call(sample.pid, goroutine)) sample.goroutine = goroutine;
}

bool CallTimer::hold(const ProbeTag& tag, Record& record, Outbox& out) {
  auto* sample = std::get_if<RawSample>(&record.body);
  if (sample == nullptr || record.event->role != EventRole::call) return false;
  const std::optional<ProbeHit> hit = tag.is_entry() ? decode_hit(tag, *sample) : std::nullopt;
  // What the probe fetched has no other use.
  sample->fields &= ~std::uint64_t{PERF_SAMPLE_RAW};
  sample->raw_data = {};
  if (!hit) return false;
  has_goroutines_ |= hit->goroutine != 0;
  // A native call belongs to its thread, also where a goroutine made it.
  sample->goroutine = hit->goroutine;
  matcher_.enter(*hit, record, out);
  return true;
}

}  // namespace regprof
