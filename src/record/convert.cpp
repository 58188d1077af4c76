#include "record/convert.h"

#include "record/recording_sink.h"

namespace regprof {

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
  stream.set_observer({.on_record = [&](const Record& record, const Module* module) {
    names.observe(record);
    const bool is_header =
        std::holds_alternative<OtherRecord>(record.body) || std::holds_alternative<BuildIdRecord>(record.body);
    if (opened || !is_header) sink().add(record, module);
  }});
  bool is_whole = true;
  while (const Sample* sample = stream.next()) {
    const bool is_kept = !sample->event->has_measure() || choice.keeps(*sample);
    if (is_kept) sink().add(*sample);
    is_whole &= is_kept;
  }
  stream.set_observer({});
  choice.finish();
  if (!is_whole && stream.info().time) sink().mark_as_filtered();
  sink().finish();
}

}  // namespace regprof
