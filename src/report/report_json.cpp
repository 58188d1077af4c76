#include "analysis/audit/audit.h"
#include "base/text/json_writer.h"
#include "profile/labels.h"
#include "profile/tree/group_breakdown.h"
#include "report/call_report.h"
#include "report/field_report.h"
#include "report/lock_report.h"
#include "report/report.h"
#include "report/report_parts.h"

namespace regprof {
namespace {

/// The module beside it tells a script function from its namesakes, so its name need not depend on them.
const std::string& entry_name_in_json(const Profile& profile, const Entry& entry) {
  const bool is_script_function = entry.is_script && entry.source.function != kNoFunction && entry.source.line == 0;
  return is_script_function ? profile.functions[entry.source.function].name : entry.name;
}

void write_entry_fields(const Profile& profile, const Breakdown& breakdown, EntryId id, JsonWriter& json) {
  const Entry& entry = breakdown.tree.entries[id];
  const EntrySummary& summary = breakdown.summaries[id];
  const bool has_function = entry.source.function != kNoFunction;
  const auto write_neighbour = [&](const Neighbour& neighbour, JsonWriter&) {
    const Entry& other = breakdown.tree.entries[neighbour.entry];
    json.begin_object()
        .member("name", entry_name_in_json(profile, other))
        .member("module", text_or_null(profile.modules[other.module].path))
        .member("samples", neighbour.amount.samples)
        .member("weight", neighbour.amount.weight)
        .end_object();
  };
  json.member("name", entry_name_in_json(profile, entry))
      .member("function", text_or_null(has_function ? profile.functions[entry.source.function].name : ""))
      .member("module", text_or_null(profile.modules[entry.module].path))
      .member("runtime", text_or_null(profile.modules[entry.module].runtime))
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
}

void write_task_fields(const Profile& profile, const Breakdown& breakdown, EntryId id, Grouping grouping,
                       JsonWriter& json) {
  const Entry& entry = breakdown.tree.entries[id];
  const EntrySummary& summary = breakdown.summaries[id];
  const ProfileThread& thread = profile.threads[entry.thread];
  json.member("name", entry.name)
      .member("host", text_or_null(profile.recordings[thread.recording].hostname))
      .member("pid", thread.pid)
      .member("tid", grouping == Grouping::thread ? thread.tid : std::nullopt)
      .member("self_samples", summary.self.samples)
      .member("self_weight", summary.self.weight)
      .member("waiting_weight", summary.waiting)
      .member("corrected_samples", summary.corrected);
}

void write_comm_fields(const Profile& profile, const Breakdown& breakdown, EntryId id, const TaskCount& count,
                       JsonWriter& json) {
  const EntrySummary& summary = breakdown.summaries[id];
  json.member("name", breakdown.tree.entries[id].name)
      .member("host",
              text_or_null(count.only_recording ? std::string_view(profile.recordings[*count.only_recording].hostname)
                                                : ""))
      .member("pid", count.only_pid)
      .member("tid", std::optional<std::uint32_t>{})
      .member("processes", count.processes)
      .member("threads", count.threads)
      .member("self_samples", summary.self.samples)
      .member("self_weight", summary.self.weight)
      .member("waiting_weight", summary.waiting)
      .member("corrected_samples", summary.corrected);
}

void write_label_fields(const Breakdown& breakdown, EntryId id, JsonWriter& json) {
  const Entry& entry = breakdown.tree.entries[id];
  const EntrySummary& summary = breakdown.summaries[id];
  json.member("name", entry.name)
      .member("value", value_if(entry.kind == EntryKind::label, std::string_view(entry.name)))
      .member("self_samples", summary.self.samples)
      .member("self_weight", summary.self.weight)
      .member("total_samples", summary.total.samples)
      .member("total_weight", summary.total.weight)
      .member("waiting_weight", summary.waiting)
      .member("corrected_samples", summary.corrected);
}

void write_whole_group_json(const GroupBreakdown& group, JsonWriter& json) {
  if (group.members().empty()) return;
  json.key("members").begin_array();
  for (const GroupBreakdown::Member& member : group.members()) {
    json.begin_object().member("name", member.measure.name).member("unit", member.measure.unit_name);
    json.member("weight", member.total.front().weight).end_object();
  }
  json.end_array().member("ipc", group.ipc(0, GroupBreakdown::Part::total));
}

void write_entry_group_json(const GroupBreakdown& group, EntryId id, JsonWriter& json) {
  if (group.members().empty()) return;
  json.key("members").begin_array();
  for (const GroupBreakdown::Member& member : group.members()) {
    json.begin_object().member("name", member.measure.name);
    json.member("self_weight", member.self[id].weight).member("total_weight", member.total[id].weight).end_object();
  }
  json.end_array();
  json.member("self_ipc", group.ipc(id, GroupBreakdown::Part::self));
  json.member("total_ipc", group.ipc(id, GroupBreakdown::Part::total));
}

void write_measure_json(const Profile& profile, const ProfileMeasure& measure, const ReportOptions& options,
                        JsonWriter& json) {
  const Breakdown breakdown = report_breakdown(profile, measure, options);
  const GroupBreakdown group(profile, measure, breakdown.tree);
  const std::vector<std::string_view> command_lines = command_lines_by_thread(profile);
  json.begin_object()
      .member("name", measure.name)
      .member("unit", measure.unit_name)
      .member("samples", measure.total.samples)
      .member("weight", measure.total.weight);
  write_whole_group_json(group, json);
  if (options.fields != nullptr) write_field_details_json(profile, measure, *options.fields, json);
  std::vector<TaskCount> tasks;
  if (options.grouping == Grouping::comm) tasks = count_tasks(profile, breakdown.tree);
  json.key("entries").begin_array();
  for (const EntryId id : listed_entries(breakdown, options, 0)) {
    json.begin_object();
    if (is_by_label(options.grouping)) {
      write_label_fields(breakdown, id, json);
      const Entry& entry = breakdown.tree.entries[id];
      if (options.is_by_lock() && measure.traits.is_waiting)
        write_lock_parties_json(options.locks, entry.kind == EntryKind::label ? entry.name : "", json);
    } else if (options.grouping == Grouping::comm) {
      write_comm_fields(profile, breakdown, id, tasks[id], json);
    } else if (is_by_task(options.grouping)) {
      write_task_fields(profile, breakdown, id, options.grouping, json);
      json.member("cmdline", text_or_null(command_lines[breakdown.tree.entries[id].thread]));
    } else {
      write_entry_fields(profile, breakdown, id, json);
    }
    write_entry_group_json(group, id, json);
    json.end_object();
  }
  json.end_array().end_object();
}

void write_recording_json(const ProfileRecording& recording, JsonWriter& json) {
  json.begin_object()
      .member("path", recording.path)
      .member("host", text_or_null(recording.hostname))
      .member("machine", text_or_null(recording.machine))
      .member("first_date_ns", recording.first_date_ns)
      .member("last_date_ns", recording.last_date_ns);
  json.key("command_line").array(recording.command_line).key("labels").begin_object();
  for (const auto& [key, value] : recording.labels) json.member(key, value);
  json.end_object().end_object();
}

}  // namespace

void write_report_json(const Profile& profile, std::span<const ProfileMeasure> measures, const ReportOptions& options,
                       Sink& out) {
  const Audit audit = audit_profile(profile);
  JsonWriter json(out);
  json.begin_object()
      .member("samples", profile.counts.samples)
      .member("filtered_out", profile.counts.filtered_out)
      .member("lost", value_if(!profile.has_imports(), profile.totals.lost))
      .member("whole_stacks", audit.whole_stacks)
      .member("broken_stacks", audit.broken_stacks)
      .member("verdict", name(audit.verdict))
      .member("duration_ns", sampled_duration_ns(profile));
  write_time_json(profile, json);
  json.key("recordings").array(profile.recordings, write_recording_json);
  json.key("labels").begin_array();
  for (const auto& [key, value] : joined_recording_labels(profile))
    json.begin_object().member("key", key).member("value", value).end_object();
  json.end_array().member(
      "by", options.grouping == Grouping::label ? "label:" + options.label_key : std::string(name(options.grouping)));
  if (options.fields != nullptr) write_shared_lines_json(*options.fields, json);
  if (options.calls != nullptr) write_call_comparison_json(*options.calls, json);
  json.key("events").begin_array();
  for (const ProfileMeasure& measure : measures) write_measure_json(profile, measure, options, json);
  json.end_array().end_object().end_line();
}

}  // namespace regprof
