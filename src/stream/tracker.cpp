#include "stream/tracker.h"

#include <fmt/format.h>

#include "binary/find/embedded_elf.h"
#include "process/copied_text.h"
#include "stream/recorded_abi.h"
#include "symbols/jit/jit_names.h"

namespace regprof {
namespace {

std::uint64_t weight_of(const RawSample& raw, const perf_event_attr& attr) {
  if (raw.has(PERF_SAMPLE_PERIOD)) return raw.period;
  return attr.freq == 0 && attr.sample_period != 0 ? attr.sample_period : 1;
}

}  // namespace

Tracker::Tracker(const SearchOptions& options, const RecordingInfo& info, Diagnostics& diagnostics)
    : is_live_(options.live), info_(info), diagnostics_(diagnostics), modules_(options, info, diagnostics) {}

void Tracker::apply(const Record& record, const RecordObserver& forward) {
  labels_.apply(record);
  if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && !comm->process_labels.empty())
    return apply_labels(record, forward);
  const auto* task = std::get_if<TaskRecord>(&record.body);
  if (task != nullptr && task->is_synthesized) {
    snapshot_ = {task->pid, record.origin.time_ns};
    looks_in_snapshot_ = 0;
  }
  const auto* mapping = std::get_if<MmapRecord>(&record.body);
  has_jitdump_ |= mapping != nullptr && is_jitdump(mapping->path);
  // From format 2 on, a recording has its mappings corrected already.
  const bool may_need_correcting = mapping != nullptr && mapping->executable && mapping->mode == Mode::user &&
                                   mapping->pid != kKernelPid && (is_live_ || info_.regprof_format < 2);
  if (may_need_correcting) return apply_mapping(record, forward);
  forward(record, processes_.apply(record));
}

/// Such a record renames nothing. Other readers take it for a plain COMM, so it gets the name that the thread has.
void Tracker::apply_labels(Record record, const RecordObserver& forward) {
  auto& comm = std::get<CommRecord>(record.body);
  comm.name = processes_.thread_name(comm.pid, comm.tid);
  forward(record, nullptr);
}

void Tracker::apply_mapping(Record record, const RecordObserver& forward) {
  auto& mapping = std::get<MmapRecord>(record.body);
  evictor_.observe(mapping);
  std::string path;
  if (const std::optional<std::uint64_t> start = modules_.embedded_start(mapping, record.origin.time_ns)) {
    mapping.path = path = embedded_path(mapping.path, *start);
    mapping.offset = mapping.offset - *start;
    mapping.build_id = {};
  }

  std::vector<Mapping> text;
  if (may_hold_copied_text(mapping)) {
    const bool is_snapshot = is_live_ && snapshot_ == std::pair(mapping.pid, record.origin.time_ns);
    // Each look reads all the process's mappings, of which a JIT can have thousands. The program's come first.
    constexpr unsigned kMostLooks = 32;
    if (!is_snapshot) {
      text = text_still_under(mapping, *processes_.process(mapping.pid).space, is_live_);
    } else if (looks_in_snapshot_++ < kMostLooks) {
      text = text_copied_earlier(mapping, modules_);
    }
  }
  forward(record, processes_.apply(record));
  for (const Mapping& copy : text) {
    processes_.map(mapping.pid, copy);
    forward({record.event, record.origin, record_of(mapping.pid, copy)}, copy.module);
  }
}

void Tracker::track(const Record& record, const RawSample& raw, Sample& sample) {
  if (!kernel_abi_ && std::exchange(last_event_, record.event) != record.event) learn_kernel_abi(*record.event);
  sample.event = record.event;
  sample.raw = &raw;
  sample.origin = record.origin;
  sample.comm = raw.has(PERF_SAMPLE_TID) ? processes_.thread_name(raw.pid, raw.tid) : std::string_view{};
  sample.weight = weight_of(raw, record.event->attr);
  sample.labels = labels_.of(raw.pid);
  sample.group_members.clear();
  if (raw.has(PERF_SAMPLE_READ)) counter_growth_.weigh(sample, info_);

  const Process& process = processes_.process(raw.pid);
  sample.user_space = process.space;
  sample.kernel_space = processes_.kernel();
  sample.kernel_abi = kernel_abi_;
  sample.follows_jitdump = has_jitdump_;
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
