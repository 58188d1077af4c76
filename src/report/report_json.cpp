#include "analysis/audit/audit.h"
#include "base/text/json_text.h"
#include "report/report.h"
#include "report/report_parts.h"

namespace regprof {
namespace {

JsonText entry_json(const Profile& profile, const Breakdown& breakdown, EntryId id) {
  const Entry& entry = breakdown.tree.entries[id];
  const EntrySummary& summary = breakdown.summaries[id];
  const bool has_function = entry.source.function != kNoFunction;
  const auto neighbour_json = [&](const Neighbour& neighbour) {
    const Entry& other = breakdown.tree.entries[neighbour.entry];
    return JsonText::object({{"name", other.name},
                             {"module", text_or_null(profile.modules[other.module].path)},
                             {"samples", neighbour.amount.samples},
                             {"weight", neighbour.amount.weight}});
  };
  return JsonText::object(
      {{"name", entry.name},
       {"function", text_or_null(has_function ? profile.functions[entry.source.function].name : "")},
       {"module", text_or_null(profile.modules[entry.module].path)},
       {"file", text_or_null(profile.files[entry.source.file])},
       {"line", entry.source.line != 0 ? JsonText(entry.source.line) : nullptr},
       {"self_samples", summary.self.samples},
       {"self_weight", summary.self.weight},
       {"total_samples", summary.total.samples},
       {"total_weight", summary.total.weight},
       {"waiting_weight", summary.waiting},
       {"corrected_samples", summary.corrected},
       {"guessed_samples", summary.guessed},
       {"inlined_samples", summary.inlined},
       {"recursive", summary.is_recursive},
       {"callers", JsonText::array(summary.callers, neighbour_json)},
       {"callees", JsonText::array(summary.callees, neighbour_json)}});
}

JsonText task_json(const Profile& profile, const Breakdown& breakdown, EntryId id, Grouping grouping) {
  const Entry& entry = breakdown.tree.entries[id];
  const EntrySummary& summary = breakdown.summaries[id];
  const ProfileThread& thread = profile.threads[entry.thread];
  return JsonText::object({{"name", entry.name},
                           {"host", text_or_null(profile.recordings[thread.recording].hostname)},
                           {"pid", thread.pid},
                           {"tid", grouping == Grouping::thread ? thread.tid : std::nullopt},
                           {"self_samples", summary.self.samples},
                           {"self_weight", summary.self.weight},
                           {"waiting_weight", summary.waiting},
                           {"corrected_samples", summary.corrected}});
}

JsonText measure_json(const Profile& profile, const Measure& measure, const ReportOptions& options) {
  const Breakdown breakdown = report_breakdown(profile, measure, options.grouping);
  const auto row_json = [&](EntryId id) {
    return is_by_task(options.grouping) ? task_json(profile, breakdown, id, options.grouping)
                                        : entry_json(profile, breakdown, id);
  };
  return JsonText::object({{"name", measure.name},
                           {"unit", measure.unit_name},
                           {"samples", measure.total.samples},
                           {"weight", measure.total.weight},
                           {"entries", JsonText::array(listed_entries(breakdown, options, 0), row_json)}});
}

}  // namespace

void write_report_json(const Profile& profile, std::span<const Measure> measures, const ReportOptions& options,
                       Sink& out) {
  const Audit audit = audit_profile(profile);
  const auto recording_json = [](const ProfileRecording& recording) {
    return JsonText::object({{"path", recording.path},
                             {"host", text_or_null(recording.hostname)},
                             {"machine", text_or_null(recording.machine)},
                             {"command_line", JsonText::array(recording.command_line)}});
  };
  const auto label_json = [](const auto& label) {
    return JsonText::object({{"key", label.first}, {"value", label.second}});
  };
  const auto event_json = [&](const Measure& measure) { return measure_json(profile, measure, options); };
  const JsonText report = JsonText::object({{"samples", profile.counts.samples},
                                            {"filtered_out", profile.counts.filtered_out},
                                            {"lost", profile.totals.lost},
                                            {"whole_stacks", audit.whole_stacks},
                                            {"broken_stacks", audit.broken_stacks},
                                            {"verdict", name(audit.verdict)},
                                            {"duration_ns", sampled_duration_ns(profile)},
                                            {"recordings", JsonText::array(profile.recordings, recording_json)},
                                            {"labels", JsonText::array(profile.labels, label_json)},
                                            {"by", name(options.grouping)},
                                            {"events", JsonText::array(measures, event_json)}});
  out.print("{}\n", report.text());
}

}  // namespace regprof
