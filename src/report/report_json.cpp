#include "analysis/audit/audit.h"
#include "base/text/json_writer.h"
#include "report/report.h"
#include "report/report_parts.h"

namespace regprof {
namespace {

void write_entry_json(const Profile& profile, const Breakdown& breakdown, EntryId id, JsonWriter& json) {
  const Entry& entry = breakdown.tree.entries[id];
  const EntrySummary& summary = breakdown.summaries[id];
  const bool has_function = entry.source.function != kNoFunction;
  const auto write_neighbour = [&](const Neighbour& neighbour, JsonWriter&) {
    const Entry& other = breakdown.tree.entries[neighbour.entry];
    json.begin_object()
        .member("name", other.name)
        .member("module", text_or_null(profile.modules[other.module].path))
        .member("samples", neighbour.amount.samples)
        .member("weight", neighbour.amount.weight)
        .end_object();
  };
  json.begin_object()
      .member("name", entry.name)
      .member("function", text_or_null(has_function ? profile.functions[entry.source.function].name : ""))
      .member("module", text_or_null(profile.modules[entry.module].path))
      .member("file", text_or_null(profile.files[entry.source.file]))
      .member("line", value_if(entry.source.line != 0, entry.source.line))
      .member("self_samples", summary.self.samples)
      .member("self_weight", summary.self.weight)
      .member("total_samples", summary.total.samples)
      .member("total_weight", summary.total.weight)
      .member("waiting_weight", summary.waiting)
      .member("corrected_samples", summary.corrected)
      .member("guessed_samples", summary.guessed)
      .member("inlined_samples", summary.inlined)
      .member("recursive", summary.is_recursive);
  json.key("callers").array(summary.callers, write_neighbour);
  json.key("callees").array(summary.callees, write_neighbour);
  json.end_object();
}

void write_task_json(const Profile& profile, const Breakdown& breakdown, EntryId id, Grouping grouping,
                     JsonWriter& json) {
  const Entry& entry = breakdown.tree.entries[id];
  const EntrySummary& summary = breakdown.summaries[id];
  const ProfileThread& thread = profile.threads[entry.thread];
  json.begin_object()
      .member("name", entry.name)
      .member("host", text_or_null(profile.recordings[thread.recording].hostname))
      .member("pid", thread.pid)
      .member("tid", grouping == Grouping::thread ? thread.tid : std::nullopt)
      .member("self_samples", summary.self.samples)
      .member("self_weight", summary.self.weight)
      .member("waiting_weight", summary.waiting)
      .member("corrected_samples", summary.corrected)
      .end_object();
}

void write_measure_json(const Profile& profile, const Measure& measure, const ReportOptions& options,
                        JsonWriter& json) {
  const Breakdown breakdown = report_breakdown(profile, measure, options.grouping);
  json.begin_object()
      .member("name", measure.name)
      .member("unit", measure.unit_name)
      .member("samples", measure.total.samples)
      .member("weight", measure.total.weight);
  json.key("entries").begin_array();
  for (const EntryId id : listed_entries(breakdown, options, 0)) {
    if (is_by_task(options.grouping)) {
      write_task_json(profile, breakdown, id, options.grouping, json);
    } else {
      write_entry_json(profile, breakdown, id, json);
    }
  }
  json.end_array().end_object();
}

void write_recording_json(const ProfileRecording& recording, JsonWriter& json) {
  json.begin_object()
      .member("path", recording.path)
      .member("host", text_or_null(recording.hostname))
      .member("machine", text_or_null(recording.machine));
  json.key("command_line").array(recording.command_line).end_object();
}

}  // namespace

void write_report_json(const Profile& profile, std::span<const Measure> measures, const ReportOptions& options,
                       Sink& out) {
  const Audit audit = audit_profile(profile);
  JsonWriter json(out);
  json.begin_object()
      .member("samples", profile.counts.samples)
      .member("filtered_out", profile.counts.filtered_out)
      .member("lost", profile.totals.lost)
      .member("whole_stacks", audit.whole_stacks)
      .member("broken_stacks", audit.broken_stacks)
      .member("verdict", name(audit.verdict))
      .member("duration_ns", sampled_duration_ns(profile));
  json.key("recordings").array(profile.recordings, write_recording_json);
  json.key("labels").begin_array();
  for (const auto& [key, value] : profile.labels)
    json.begin_object().member("key", key).member("value", value).end_object();
  json.end_array().member("by", name(options.grouping));
  json.key("events").begin_array();
  for (const Measure& measure : measures) write_measure_json(profile, measure, options, json);
  json.end_array().end_object().end_line();
}

}  // namespace regprof
