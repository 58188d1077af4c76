#include "export/html/html_audit.h"

#include <fmt/format.h>

#include "analysis/audit/audit.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "base/version.h"
#include "export/tracks.h"
#include "profile/labels.h"
#include "report/report_parts.h"

namespace regprof {
namespace {

constexpr std::array<std::string_view, kStackEndNames.size()> kStackEndGlosses{
    "Whole: the stack reaches the entry of its program or thread",
    "The callers lie beyond the stack bytes that were copied",
    "Nothing describes how to leave the outermost frame",
    "The outermost frame's file was not found",
    "The task had no user code, as a kernel thread has none",
    "The next frame failed a check",
    "The stack is deeper than regprof follows",
    "No stack was asked for",
    "Another tool made the stack, and does not say whether it is whole",
    "The script's frames could not all be read",
};

constexpr std::array<std::string_view, kNoteNames.size()> kNoteGlosses{
    "Landed in the kernel, and is charged to the user code that earned it",
    "The mode disagreed with the address, which decided",
    "The CPU gave the exact instruction",
    "A call or a return fell between the address and the stack",
    "Ran in a segment with a base",
    "Hit a virtual machine",
    "Part of the sample could not be read",
};

void write_audit_section(JsonWriter& json, std::string_view title, std::span<const std::uint64_t> counts,
                         std::span<const std::string_view> names, std::span<const std::string_view> glosses = {}) {
  json.begin_object().member("title", title).key("rows").begin_array();
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    json.begin_object()
        .member("name", names[i])
        .member("count", counts[i])
        .member("meaning", glosses.empty() ? "" : glosses[i])
        .end_object();
  }
  json.end_array().end_object();
}

void write_doubts_section(JsonWriter& json, const Profile& profile, const Audit& audit) {
  constexpr std::array<std::string_view, 3> kNames{"lost", "guessed", "unnamed"};
  constexpr std::array<std::string_view, 3> kGlosses{
      "Taken, but not in the recording", "No unwind table vouches for one of the frames", "The leaf has no symbol"};
  write_audit_section(json, "Doubts", std::array{profile.totals.lost, audit.guessed_stacks, audit.unnamed}, kNames,
                      kGlosses);
}

void write_page_finding(const Finding& finding, JsonWriter& json) {
  json.begin_object()
      .member("serious", finding.verdict != Verdict::good)
      .member("samples", finding.samples)
      .member("summary", finding.summary)
      .member("remedy", finding.remedy)
      .end_object();
}

std::string audit_headline(const Profile& profile, const Audit& audit) {
  if (profile.rows.empty()) return profile.counts.filtered_out != 0 ? "No sample passed the filters" : "No samples";
  if (audit.verdict == Verdict::unknown) return "Not audited";
  std::string headline = fmt::format("Audit: {}", name(audit.verdict));
  const bool has_unjudged = profile.counts.of(StackEnd::unknown) + profile.counts.of(StackEnd::not_sampled) != 0;
  if (const std::optional<Share> whole = least_whole_share(profile); whole && !has_unjudged)
    headline += fmt::format(" · {} whole stacks", format_share(whole->part, whole->whole));
  if (const auto time = time_balance(profile); time && time->falls_short)
    headline += fmt::format(" · {} unsampled", format_share(time->unsampled_sum_ns, time->used_ns()));
  if (profile.totals.lost != 0) headline += fmt::format(" · {} lost", format_count(profile.totals.lost));
  return headline;
}

}  // namespace

void write_page_audit(const Profile& profile, JsonWriter& json) {
  const Audit audit = audit_profile(profile);
  const SampleCounts& counts = profile.counts;
  json.begin_object()
      .member("samples", counts.samples)
      .member("headline", audit_headline(profile, audit))
      .member("good", audit.verdict == Verdict::good && !profile.rows.empty());
  json.key("findings").array(audit.findings, write_page_finding);
  json.key("sections").begin_array();
  write_audit_section(json, "Stack ends", counts.stack_ends, kStackEndNames, kStackEndGlosses);
  write_audit_section(json, "Modes", counts.modes, kModeNames);
  write_audit_section(json, "Notes", counts.notes, kNoteNames, kNoteGlosses);
  write_doubts_section(json, profile, audit);
  json.end_array().end_object();
}

void write_page_facts(const Profile& profile, JsonWriter& json) {
  json.begin_array();
  const auto add = [&](std::string_view heading, std::string_view text) {
    if (!trim(text).empty()) json.array(std::array{heading, trim(text)});
  };
  for (const ProfileRecording& recording : profile.recordings) {
    add("File", base_name(recording.path));
    add("Command", command_text(recording));
    add("Machine", fmt::format("{} {} {}", recording.hostname, recording.machine, recording.kernel_release));
  }
  if (const auto time = time_balance(profile)) add("Used", time_summary(*time));
  for (const auto& [key, value] : joined_recording_labels(profile)) add("Label", fmt::format("{}={}", key, value));
  if (profile.counts.filtered_out != 0) add("Filtered out", format_count(profile.counts.filtered_out, "sample"));
  add("Page written by", fmt::format("regprof {}", version()));
  json.end_array();
}

}  // namespace regprof
