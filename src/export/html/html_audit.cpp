#include "export/html/html_audit.h"

#include <fmt/core.h>

#include "analysis/audit/audit.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "base/version.h"
#include "export/tracks.h"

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

JsonText audit_row(std::string_view name, std::uint64_t count, std::string_view meaning) {
  return JsonText::object({{"name", name}, {"count", count}, {"meaning", meaning}});
}

JsonText audit_section(std::string_view title, std::span<const std::uint64_t> counts,
                       std::span<const std::string_view> names, std::span<const std::string_view> glosses = {}) {
  std::vector<JsonText> rows;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] != 0) rows.push_back(audit_row(names[i], counts[i], glosses.empty() ? "" : glosses[i]));
  }
  return JsonText::object({{"title", title}, {"rows", JsonText::array(rows)}});
}

JsonText doubts_section(const Profile& profile, const Audit& audit) {
  constexpr std::array<std::string_view, 3> kNames{"lost", "guessed", "unnamed"};
  constexpr std::array<std::string_view, 3> kGlosses{
      "Taken, but not in the recording", "No unwind table vouches for one of the frames", "The leaf has no symbol"};
  return audit_section("Doubts", std::array{profile.totals.lost, audit.guessed_stacks, audit.unnamed}, kNames,
                       kGlosses);
}

std::string audit_headline(const Profile& profile, const Audit& audit) {
  const std::uint64_t judged = audit.whole_stacks + audit.broken_stacks;
  std::string headline = fmt::format("Audit: {}", name(audit.verdict));
  const bool has_unjudged = profile.counts.of(StackEnd::unknown) + profile.counts.of(StackEnd::not_sampled) != 0;
  if (judged != 0 && !has_unjudged)
    headline += fmt::format(" · {} whole stacks", format_share(audit.whole_stacks, judged));
  if (profile.totals.lost != 0) headline += fmt::format(" · {} lost", format_count(profile.totals.lost));
  return headline;
}

}  // namespace

JsonText describe_audit_for_page(const Profile& profile) {
  const Audit audit = audit_profile(profile);
  const SampleCounts& counts = profile.counts;
  const auto describe_finding = [](const Finding& finding) {
    return JsonText::object({{"serious", finding.verdict != Verdict::good},
                             {"samples", finding.samples},
                             {"summary", finding.summary},
                             {"remedy", finding.remedy}});
  };
  return JsonText::object({
      {"samples", counts.samples},
      {"headline", audit_headline(profile, audit)},
      {"good", audit.verdict == Verdict::good},
      {"findings", JsonText::array(audit.findings, describe_finding)},
      {"sections", JsonText::list({audit_section("Stack ends", counts.stack_ends, kStackEndNames, kStackEndGlosses),
                                   audit_section("Modes", counts.modes, kModeNames),
                                   audit_section("Notes", counts.notes, kNoteNames, kNoteGlosses),
                                   doubts_section(profile, audit)})},
  });
}

JsonText describe_facts_for_page(const Profile& profile) {
  std::vector<JsonText> facts;
  const auto add = [&](std::string_view heading, std::string_view text) {
    if (!trim(text).empty()) facts.push_back(JsonText::list({heading, trim(text)}));
  };
  for (const ProfileRecording& recording : profile.recordings) {
    add("File", base_name(recording.path));
    add("Command", command_text(recording));
    add("Machine", fmt::format("{} {} {}", recording.hostname, recording.machine, recording.kernel_release));
  }
  for (const auto& [key, value] : profile.labels) add("Label", fmt::format("{}={}", key, value));
  if (profile.counts.filtered_out != 0) add("Filtered out", format_count(profile.counts.filtered_out, "sample"));
  add("Written by", fmt::format("regprof {}", version()));
  return JsonText::array(facts);
}

}  // namespace regprof
