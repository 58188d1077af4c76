#include "record/convert.h"

#include <absl/container/flat_hash_map.h>

#include "record/recording_sink.h"

namespace regprof {
namespace {

/// Holds each process's labels back until a sample that has them is kept. They include its command line, which must
/// not go into a file from which the process was filtered out.
class HeldLabels {
 public:
  /// False if the record is to be written now.
  bool hold(const Record& record) {
    const auto* task = std::get_if<TaskRecord>(&record.body);
    if (task != nullptr && !task->is_exit && !task->is_synthesized && task->pid == task->tid) by_pid_.erase(task->pid);
    const auto* comm = std::get_if<CommRecord>(&record.body);
    if (comm == nullptr || comm->process_labels.empty()) return false;
    by_pid_[comm->pid] = comm->process_labels;
    return true;
  }

  void write_those_of(const Sample& sample, RecordingSink& sink) {
    const RawSample& raw = *sample.raw;
    if (const auto held = by_pid_.extract(raw.pid)) {
      const CommRecord comm{.pid = raw.pid, .tid = raw.tid, .name = sample.comm, .process_labels = held.mapped()};
      sink.add({.origin = sample.origin, .body = comm}, nullptr);
    }
  }

 private:
  absl::flat_hash_map<std::uint32_t, std::string> by_pid_;
};

}  // namespace

void write_perf_data(SampleStream& stream, OutputFile file, const SampleChoice& choice, Diagnostics& diagnostics) {
  NameCollector names(stream.options().symbols, stream.info(), diagnostics);
  // A pipe declares its events and its machine in its first records, so the header waits for those.
  std::optional<RecordingSink> opened;
  const auto sink = [&]() -> RecordingSink& {
    const SinkOptions options{.kept = {.user_slots = UINT64_MAX, .intr_slots = UINT64_MAX},
                              .writer = {.compress = false},
                              .has_held_blocks = true};
    return opened ? *opened : opened.emplace(std::move(file), stream.info(), names, options);
  };
  HeldLabels labels;
  stream.set_observer({.on_record = [&](const Record& record, const Module* module) {
    names.observe(record);
    const bool is_header =
        std::holds_alternative<OtherRecord>(record.body) || std::holds_alternative<BuildIdRecord>(record.body);
    if ((opened || !is_header) && !labels.hold(record)) sink().add(record, module);
  }});
  bool is_whole = true;
  while (const Sample* sample = stream.next()) {
    const bool is_kept = !sample->event->has_measure() || choice.keeps(*sample);
    if (is_kept && sample->event->has_measure()) labels.write_those_of(*sample, sink());
    if (is_kept) sink().add(*sample);
    is_whole &= is_kept;
  }
  stream.set_observer({});
  choice.finish();
  if (!is_whole && stream.info().time) sink().mark_as_filtered();
  sink().finish();
}

}  // namespace regprof
