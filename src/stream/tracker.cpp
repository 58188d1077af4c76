#include "stream/tracker.h"

#include <fmt/format.h>

#include "stream/recorded_abi.h"

namespace regprof {
namespace {

std::uint64_t weight_of(const RawSample& raw, const perf_event_attr& attr) {
  if (raw.has(PERF_SAMPLE_PERIOD)) return raw.period;
  return attr.freq == 0 && attr.sample_period != 0 ? attr.sample_period : 1;
}

}  // namespace

Tracker::Tracker(const SearchOptions& options, const RecordingInfo& info, Diagnostics& diagnostics)
    : info_(info), diagnostics_(diagnostics), modules_(options, info, diagnostics) {}

const Module* Tracker::apply(const Record& record) {
  const Module* module = processes_.apply(record);
  if (module != nullptr) evictor_.observe(std::get<MmapRecord>(record.body));
  return module;
}

void Tracker::track(const Record& record, const RawSample& raw, Sample& sample) {
  if (!kernel_abi_ && std::exchange(last_event_, record.event) != record.event) learn_kernel_abi(*record.event);
  sample.event = record.event;
  sample.raw = &raw;
  sample.origin = record.origin;
  sample.comm = raw.has(PERF_SAMPLE_TID) ? processes_.thread_name(raw.pid, raw.tid) : std::string_view{};
  sample.weight = weight_of(raw, record.event->attr);
  sample.group_members.clear();
  if (raw.has(PERF_SAMPLE_READ)) counter_growth_.weigh(sample, info_);

  const Process& process = processes_.process(raw.pid);
  sample.user_space = process.space;
  sample.kernel_space = processes_.kernel();
  sample.kernel_abi = kernel_abi_;
  sample.may_be_in_exec = process.is_in_exec;
  if (process.is_in_exec && (raw.mode() == Mode::user || !raw.user_stack.empty())) processes_.mark_exec_done(raw.pid);
}

void Tracker::learn_kernel_abi(const Event& event) {
  kernel_abi_ = recorded_kernel_abi(info_);
  if (kernel_abi_ || (event.attr.sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR)) == 0) return;
  const std::string& machine = info_.machine;
  diagnostics_.warn(fmt::format("there is no register table for {}, so only IPs and recorded callchains are shown",
                                machine.empty() ? "this recording's unnamed architecture" : machine));
}

}  // namespace regprof
