// An audit counts the samples that each fault touches, by the module that caused it. A finding's share of all samples
// is held against the tolerance for its kind, and the worst finding gives the verdict.

#include "analysis/audit/audit.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "analysis/audit/advice.h"
#include "base/text/quantity.h"

namespace regprof {
namespace {

/// With fewer samples, a share of 50% is uncertain by more than ten points.
constexpr std::uint64_t kFewSamples = 100;

/// The shares of the samples from which a fault makes a recording fair, and poor.
struct Tolerance {
  double fair;
  double poor;
};
constexpr Tolerance kHarmless{2, 2};
constexpr Tolerance kLimiting{0.10, 2};
constexpr Tolerance kObscuring{0.10, 0.50};
constexpr Tolerance kDistorting{0.01, 0.05};

Verdict judge(std::uint64_t part, std::uint64_t whole, Tolerance tolerance) {
  const double share = part == 0 ? 0 : static_cast<double>(part) / static_cast<double>(std::max(whole, part));
  if (share >= tolerance.poor) return Verdict::poor;
  return share >= tolerance.fair ? Verdict::fair : Verdict::good;
}

/// What is the same for every row with one stack.
struct StackFacts {
  FrameId outermost = 0;
  /// The user frame that ran, and whether it is the only one.
  std::optional<FrameId> user_leaf;
  bool has_one_user_frame = false;
  /// If a frame was guessed: the module of the code that the outermost such frame called.
  std::optional<ModuleId> guessed_from;
};

std::vector<StackFacts> learn_stack_facts(const Profile& profile) {
  std::vector<StackFacts> facts(profile.stacks.size());
  for (StackId id = 1; id < profile.stacks.size(); ++id) {
    const StackNode& node = profile.stacks[id];
    facts[id] = node.caller == kEmptyStack ? StackFacts{node.frame} : facts[node.caller];
    if (profile.frames[node.frame].mode == Mode::user) {
      facts[id].has_one_user_frame = !facts[id].user_leaf;
      facts[id].user_leaf = node.frame;
    }
    if (node.caller == kEmptyStack || facts[id].guessed_from) continue;
    if (is_guess(profile.frames[profile.stacks[node.caller].frame].via)) {
      facts[id].guessed_from = profile.frames[node.frame].module;
    }
  }
  return facts;
}

class Auditor {
 public:
  explicit Auditor(const Profile& profile) : profile_(profile), facts_(learn_stack_facts(profile)) {}

  Audit run() {
    find_red_zone_users();
    for (const ProfileRow& row : profile_.rows) count(row);
    audit_.whole_stacks = profile_.counts.of(StackEnd::root);
    for (const auto& [site, samples] : sites_) audit_.break_sites.push_back({site.first, site.second, samples});
    std::ranges::stable_sort(audit_.break_sites, std::greater{}, &BreakSite::samples);

    find_missing_samples();
    find_faults_in_samples();
    std::ranges::stable_sort(audit_.findings, std::greater{},
                             [](const Finding& finding) { return std::pair(finding.verdict, finding.samples); });

    // Findings are split by module and reason, so many harmless ones can add up to a poor recording.
    const std::uint64_t samples = profile_.counts.samples;
    audit_.verdict =
        std::max({judge(audit_.broken_stacks, samples, kDistorting), judge(audit_.unnamed, samples, kObscuring),
                  audit_.findings.empty() ? Verdict::good : audit_.findings.front().verdict});
    return std::move(audit_);
  }

 private:
  /// A shortage of stack bytes cuts stacks at any depth, and only now and then at the first frame. A function whose
  /// stacks nearly all end there needs bytes that no dump from sp upwards has.
  void find_red_zone_users() {
    const auto is_x86_64 = [](const ProfileRecording& recording) { return recording.machine == "x86_64"; };
    if (!std::ranges::all_of(profile_.recordings, is_x86_64)) return;
    std::map<FunctionId, std::pair<std::uint64_t, std::uint64_t>> all_and_cut;
    for (const ProfileRow& row : profile_.rows) {
      const StackFacts& facts = facts_[row.stack];
      if (!facts.user_leaf) continue;
      auto& [all, cut] = all_and_cut[profile_.chain(*facts.user_leaf).back().function];
      all += row.amount.samples;
      if (row.end == StackEnd::truncated && facts.has_one_user_frame) cut += row.amount.samples;
    }
    for (const auto& [function, samples] : all_and_cut) {
      if (samples.second >= 10 && samples.second >= samples.first * 8 / 10) red_zone_users_.insert(function);
    }
  }

  [[nodiscard]] std::optional<Finding> explain_truncation(const StackFacts& facts, FunctionId outermost) const {
    const std::string& function = profile_.functions[outermost].name;
    if (std::optional<Finding> stack_switch = advise_on_stack_switch(function)) return stack_switch;
    if (facts.has_one_user_frame && red_zone_users_.contains(outermost)) return advise_on_red_zone(function);
    return std::nullopt;
  }

  void count(const ProfileRow& row) {
    const std::uint64_t samples = row.amount.samples;
    const bool has_frames = row.stack != kEmptyStack;
    if (row.notes.any_correction()) audit_.corrected += samples;
    if (!has_frames && profile_.events[row.event].measure.traits.is_waiting) {
      waits_without_stacks_ += samples;
      return;
    }

    const StackFacts& facts = facts_[row.stack];
    const FunctionId outermost = has_frames ? profile_.chain(facts.outermost).back().function : kNoFunction;
    if (is_broken(row.end)) {
      audit_.broken_stacks += samples;
      sites_[{row.end, outermost}] += samples;
    }
    const std::optional<Finding> cause =
        row.end == StackEnd::truncated ? explain_truncation(facts, outermost) : std::nullopt;
    if (cause) {
      truncations_.try_emplace(cause->summary, *cause).first->second.samples += samples;
    } else if (row.end != StackEnd::root) {
      const bool is_the_modules_fault =
          row.end == StackEnd::no_unwind_info || row.end == StackEnd::missing_binary || row.end == StackEnd::bad_frame;
      ends_[{row.end, is_the_modules_fault ? profile_.functions[outermost].module : kNoModule}] += samples;
    }
    if (facts.guessed_from) {
      audit_.guessed_stacks += samples;
      guesses_[*facts.guessed_from] += samples;
    }
    if (!has_frames) return;

    const FrameId leaf = profile_.stacks[row.stack].frame;
    if (!profile_.functions[profile_.chain(leaf).front().function].has_symbol) {
      const ProfileFrame& frame = profile_.frames[leaf];
      audit_.unnamed += samples;
      unnamed_[{frame.mode == Mode::user ? frame.module : kNoModule, frame.mode}] += samples;
    }
  }

  void add(Finding finding, std::uint64_t samples, Tolerance tolerance, ModuleId module = kNoModule) {
    if (samples == 0) return;
    finding.samples = samples;
    finding.module = module;
    finding.verdict = judge(samples, profile_.counts.samples, tolerance);
    audit_.findings.push_back(std::move(finding));
  }

  void find_missing_samples() {
    const RecordingTotals& totals = profile_.totals;
    const std::uint64_t read = profile_.counts.samples + profile_.counts.filtered_out + totals.skipped_guests;
    const bool is_sampled = std::ranges::any_of(
        profile_.events, [](const ProfileEvent& event) { return event.measure.traits.is_statistical; });
    if (read == 0) {
      audit_.findings.push_back({"no-samples", Verdict::poor, 0, kNoModule, "The recording has no samples.",
                                 "Record for longer; for a program that mostly waits, add `--off-cpu`.", true});
    } else if (read < kFewSamples && is_sampled) {
      audit_.findings.push_back({"few-samples", Verdict::fair, read, kNoModule,
                                 "There are too few samples for shares to mean much.",
                                 "Record for longer, or sample faster with `-F 10000`.", true});
    }
    if (totals.lost != 0) {
      audit_.findings.push_back(
          {"lost", judge(totals.lost, read + totals.lost, kDistorting), totals.lost, kNoModule,
           "Samples came faster than they were read and were lost, so busy moments count for too little.",
           "Record at a lower rate, with a smaller `-F` or a larger `-c`.", true});
    }
    if (totals.throttles != 0) {
      audit_.findings.push_back({"throttled", judge(totals.throttles, read, kDistorting), 0, kNoModule,
                                 fmt::format("The kernel paused sampling {}, and nothing says what ran meanwhile.",
                                             format_count(totals.throttles, "time")),
                                 "Record with `-F` well below /proc/sys/kernel/perf_event_max_sample_rate.", true});
    }
    add({.kind = "skipped-guests",
         .summary = "Samples that hit a virtual machine are left out.",
         .remedy = "Read without `--guest skip` to see them."},
        totals.skipped_guests, kHarmless);
  }

  void find_faults_in_samples() {
    for (const auto& [key, samples] : ends_) {
      const auto [end, module] = key;
      const Tolerance if_not_broken = end == StackEnd::no_user_state ? kHarmless : kLimiting;
      add(advise_on_stack_end(profile_, end, module), samples, is_broken(end) ? kDistorting : if_not_broken, module);
    }
    for (const auto& [summary, finding] : truncations_) add(finding, finding.samples, kDistorting);
    for (const auto& [key, samples] : unnamed_) {
      // A missing binary explains its missing names too, and has its own finding.
      const auto missing = ends_.find({StackEnd::missing_binary, key.first});
      if (key.first != kNoModule && missing != ends_.end() && 2 * missing->second >= samples) continue;
      add(advise_on_missing_symbols(profile_, key.first, key.second), samples, kObscuring, key.first);
    }
    for (const auto& [module, samples] : guesses_) add(advise_on_guesses(profile_, module), samples, kLimiting, module);
    for (const Note note : {Note::skid, Note::mixed_state, Note::guest}) {
      add(advise_on_note(note), profile_.counts.of(note), kLimiting);
    }
    for (const Note note : {Note::retagged, Note::segmented})
      add(advise_on_note(note), profile_.counts.of(note), kHarmless);
    add(advise_on_note(Note::malformed), profile_.counts.of(Note::malformed), kDistorting);
    add({.kind = "waits-without-stacks",
         .summary = "Waiting time is known by thread only, because the recorder was not allowed to sample the kernel.",
         .remedy = "Record as root.",
         .needs_new_recording = true},
        waits_without_stacks_, kLimiting);
  }

  const Profile& profile_;
  std::vector<StackFacts> facts_;
  Audit audit_;
  std::uint64_t waits_without_stacks_ = 0;
  std::map<std::pair<StackEnd, FunctionId>, std::uint64_t> sites_;
  std::map<std::pair<StackEnd, ModuleId>, std::uint64_t> ends_;
  std::set<FunctionId> red_zone_users_;
  /// Those with a known cause, by their summaries.
  std::map<std::string, Finding> truncations_;
  std::map<std::pair<ModuleId, Mode>, std::uint64_t> unnamed_;
  std::map<ModuleId, std::uint64_t> guesses_;
};

}  // namespace

Audit audit_profile(const Profile& profile) { return Auditor(profile).run(); }

}  // namespace regprof
