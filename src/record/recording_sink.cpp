#include "record/recording_sink.h"

#include <algorithm>

#include "base/version.h"
#include "binary/find/file_identity.h"
#include "process/process_table.h"
#include "regprof/error.h"
#include "stream/kernel_abi.h"

namespace regprof {
namespace {

void set_sampled(perf_event_attr& attr, std::uint64_t field, bool is_sampled) {
  attr.sample_type = is_sampled ? attr.sample_type | field : attr.sample_type & ~field;
}

void convert_to_stored_layout(Event& event, const KeptFields& kept, bool is_one_of_several) {
  perf_event_attr& attr = event.attr;
  const bool has_dump = event.samples(PERF_SAMPLE_STACK_USER);
  const bool keeps_dump = has_dump && kept.stack_bytes;
  if (event.role != EventRole::call && !keeps_dump) attr.sample_regs_user &= kept.user_slots;
  attr.sample_regs_intr &= kept.intr_slots;
  if (!keeps_dump) attr.sample_stack_user = 0;
  attr.exclude_callchain_user = 0;
  attr.sample_id_all = 1;

  set_sampled(attr, PERF_SAMPLE_REGS_USER, event.samples(PERF_SAMPLE_REGS_USER) && attr.sample_regs_user != 0);
  set_sampled(attr, PERF_SAMPLE_REGS_INTR, event.samples(PERF_SAMPLE_REGS_INTR) && attr.sample_regs_intr != 0);
  set_sampled(attr, PERF_SAMPLE_STACK_USER, keeps_dump);
  set_sampled(attr, PERF_SAMPLE_CALLCHAIN, has_dump || event.samples(PERF_SAMPLE_CALLCHAIN));
  set_sampled(attr, PERF_SAMPLE_IDENTIFIER, is_one_of_several);
}

RecordingInfo stored_info(const RecordingInfo& source, const SinkOptions& options) {
  RecordingInfo info = source;
  info.byte_order = options.writer.byte_order;
  info.regprof_format = kRegprofFormat;
  info.recorder_version = "regprof " + std::string(version());
  info.stored_names.clear();
  if (!options.command_line.empty()) info.command_line = options.command_line;
  for (const auto& [key, value] : options.labels) info.labels[key] = value;
  for (Event& event : info.events) convert_to_stored_layout(event, options.kept, info.events.size() > 1);
  return info;
}

bool samples_kernel(const Event& event) { return event.role != EventRole::tracking && event.attr.exclude_kernel == 0; }

}  // namespace

RecordingSink::RecordingSink(OutputFile file, SampleStream& stream, const SinkOptions& options)
    : stream_(stream),
      info_(stored_info(stream.info(), options)),
      kernel_abi_(recorded_kernel_abi(stream.info())),
      shows_kernel_(std::ranges::any_of(info_.events, samples_kernel)),
      writer_(std::move(file), info_, options.writer) {}

void RecordingSink::add(const Sample& sample) {
  if (sample.event->index >= info_.events.size()) {
    throw Error("the input declares the event " + sample.event->name + " after its first records",
                "Save the pipe's contents as a file with 'perf inject', and convert that.");
  }
  const FrameOwner owner{sample.raw->pid, sample.raw->time_ns};
  for (const Frame& frame : sample.frames) stream_.symbolizer().remember(frame, owner);
  RawSample raw = *sample.raw;
  if (!sample.branches.empty()) raw.branches.entries = corrected_branches(sample);
  const Event& event = info_.events[sample.event->index];
  writer_.write({&event, sample.origin, storer_.store(raw, sample, event, kernel_abi_)});
}

Words RecordingSink::corrected_branches(const Sample& sample) {
  branches_.clear();
  for (const Branch& branch : sample.branches) {
    const std::uint64_t flags = sample.raw->branches.entries[branches_.size() + 2];
    branches_.insert(branches_.end(), {branch.from.frame.address.value, branch.to.frame.address.value, flags});
    for (const BranchEnd& end : {branch.from, branch.to}) {
      stream_.symbolizer().remember(end.frame, {sample.raw->pid, sample.raw->time_ns});
    }
  }
  return Words(branches_);
}

void RecordingSink::add(const Record& record) {
  if (const auto* mapping = std::get_if<MmapRecord>(&record.body)) return add_mapping(record, *mapping);
  // Records that regprof does not understand have the input's layout, and can hold kernel addresses.
  const bool is_left_out = std::holds_alternative<Heartbeat>(record.body) ||
                           std::holds_alternative<OtherRecord>(record.body) ||
                           (std::holds_alternative<KernelSymbolRecord>(record.body) && !shows_kernel_);
  if (!is_left_out) writer_.write(record);
}

/// Each mapping carries its build id or its number, so a file that was never finished still knows its binaries.
void RecordingSink::add_mapping(Record record, MmapRecord mapping) {
  if (mapping.mode == Mode::kernel && !shows_kernel_) return;
  const Mapping* mapped = stream_.processes().process(mapping.pid).space.find(mapping.range.start);
  if (mapping.build_id.empty() && mapping.executable && mapping.mode == Mode::user && mapped != nullptr) {
    const FileIdentity identity = mapped->module->file_identity();
    if (identity.number != 0) {
      set_identity(mapping, identity);
    } else {
      mapping.build_id = mapped->module->build_id();
    }
  }
  record.body = mapping;
  writer_.write(record);
}

void RecordingSink::add_current_state() {
  stream_.processes().describe([this](const Record& record) { add(record); });
}

void RecordingSink::finish() {
  writer_.flush();
  // A pipe tells these only as it is read.
  info_.build_ids = stream_.info().build_ids;
  info_.stored_names = stream_.symbolizer().store_names();
  writer_.finish(info_);
}

}  // namespace regprof
