#include "record/recording_sink.h"

#include <algorithm>

#include "base/version.h"
#include "binary/find/file_identity.h"
#include "regprof/error.h"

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
  info.time.reset();
  info.sample_times.reset();
  info.label_index.reset();
  if (options.clock) info.clock = options.clock;
  if (!options.command_line.empty()) info.command_line = options.command_line;
  for (const auto& [key, value] : options.labels) info.labels[key] = value;
  for (Event& event : info.events) {
    convert_to_stored_layout(event, options.kept, info.events.size() > 1);
    // The next reader must not derive them again.
    if (options.has_held_blocks && event.role == EventRole::release) event.role = EventRole::tracking;
  }
  return info;
}

bool samples_kernel(const Event& event) { return event.role != EventRole::tracking && event.attr.exclude_kernel == 0; }

}  // namespace

RecordingSink::RecordingSink(OutputFile file, const RecordingInfo& source, NameCollector& names,
                             const SinkOptions& options)
    : source_(source),
      names_(names),
      info_(stored_info(source, options)),
      shows_kernel_(std::ranges::any_of(info_.events, samples_kernel)),
      earlier_time_(options.earlier_time),
      writer_(std::move(file), info_, options.writer) {}

void RecordingSink::add(const Sample& sample) {
  if (sample.event->index >= info_.events.size()) {
    throw Error("the input declares the event " + sample.event->name + " after its first records",
                "Save the pipe's contents as a file with 'perf inject', and convert that.");
  }
  for (const Frame& frame : sample.frames) names_.add(frame, sample.owner());
  index(sample);
  RawSample raw = *sample.raw;
  if (raw.has(PERF_SAMPLE_READ)) raw.counter_reads = kept_counts_.add(sample);
  if (!sample.branches.empty()) raw.branches.entries = corrected_branches(sample);
  const Event& event = info_.events[sample.event->index];
  writer_.write({&event, sample.origin, storer_.store(raw, sample, event, sample.kernel_abi)});
}

void RecordingSink::index(const Sample& sample) {
  for (const Label& label : sample.labels) {
    // The file's labels take the place of the stream's, but not of a sample's own.
    if (!info_.labels.contains(std::string(label.key)) || find_label(sample.own_labels, label.key))
      label_index_.add(label.key, label.value);
  }
  if (const auto time_ns = sample.origin.time_ns) {
    const auto [first, last] = sample_times_.value_or(std::pair(*time_ns, *time_ns));
    sample_times_ = {std::min(first, *time_ns), std::max(last, *time_ns)};
  }
}

Words RecordingSink::corrected_branches(const Sample& sample) {
  branches_.clear();
  for (const Branch& branch : sample.branches) {
    const std::uint64_t flags = sample.raw->branches.entries[branches_.size() + 2];
    branches_.insert(branches_.end(), {branch.from.frame.address.value, branch.to.frame.address.value, flags});
    for (const BranchEnd& end : {branch.from, branch.to}) names_.add(end.frame, sample.owner());
  }
  return Words(branches_);
}

void RecordingSink::add(const Record& record, const Module* module) {
  if (const auto* mapping = std::get_if<MmapRecord>(&record.body)) return add_mapping(record, *mapping, module);
  // Records that regprof does not understand have the input's layout, and can hold kernel addresses.
  const bool is_left_out = std::holds_alternative<Heartbeat>(record.body) ||
                           std::holds_alternative<OtherRecord>(record.body) ||
                           (std::holds_alternative<KernelSymbolRecord>(record.body) && !shows_kernel_);
  if (!is_left_out) writer_.write(record);
}

/// Each mapping carries its build id or its number, so a file that was never finished still knows its binaries.
void RecordingSink::add_mapping(Record record, MmapRecord mapping, const Module* module) {
  if (mapping.mode == Mode::kernel && !shows_kernel_) return;
  if (mapping.build_id.empty() && mapping.mode == Mode::user && mapping.pid != kKernelPid && module != nullptr) {
    const FileIdentity identity = module->file_identity();
    if (identity.number != 0) {
      set_identity(mapping, identity);
    } else {
      mapping.build_id = module->build_id();
    }
  }
  record.body = mapping;
  writer_.write(record);
}

void RecordingSink::add_unreadable_file(const std::string& path) {
  constexpr std::size_t kMostUnreadableFiles = 64;
  if (info_.capture.unreadable_files.size() < kMostUnreadableFiles) info_.capture.unreadable_files.insert(path);
}

void RecordingSink::update_account() {
  info_.capture.unreadable_files.merge(std::set(source_.capture.unreadable_files));
  info_.capture.timers = source_.capture.timers;
  info_.capture.last_rate_limit = source_.capture.last_rate_limit;
  if (source_.time) info_.time = source_.time->since(earlier_time_);
}

void RecordingSink::flush() {
  const std::uint64_t used_ns = info_.time.value_or(TimeAccount{}).used_ns();
  update_account();
  // The file of an idle target does not grow.
  if (info_.time && info_.time->used_ns() != used_ns) writer_.update(info_);
  writer_.flush();
}

void RecordingSink::finish() {
  writer_.flush();
  update_account();
  // A pipe tells these only as it is read.
  info_.build_ids = source_.build_ids;
  info_.stored_names = names_.take();
  info_.sample_times = sample_times_;
  for (const auto& [key, value] : info_.labels) label_index_.add(key, value);
  info_.label_index = std::move(label_index_);
  writer_.finish(info_);
}

}  // namespace regprof
