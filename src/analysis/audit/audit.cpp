// An audit weighs the samples that each fault touches, by the module that caused it. A finding's share of each measure
// is held against the tolerance for its kind, and the worst finding gives the verdict.

#include "analysis/audit/audit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "analysis/audit/advice.h"
#include "analysis/audit/capture_advice.h"
#include "analysis/audit/fault_counter.h"
#include "analysis/audit/time_findings.h"
#include "base/text/quantity.h"

namespace regprof {
namespace {

/// With fewer samples, a share of 50% is uncertain by more than ten points.
constexpr std::uint64_t kFewSamples = 100;
/// Beside other measures, one with less time than this does not make a recording poor.
constexpr std::uint64_t kMinorMeasureNs = 20'000'000;

constexpr Tolerance kHarmless{2, 2};
constexpr Tolerance kLimiting{0.10, 2};
constexpr Tolerance kObscuring{0.10, 0.50};
constexpr Tolerance kDistorting{0.01, 0.05};

class Auditor {
 public:
  explicit Auditor(const Profile& profile)
      : profile_(profile), measures_(sampled_measures(profile)), faults_(count_faults(profile, measures_)) {}

  Audit run() {
    sum_up();
    if (profile_.has_imports()) {
      find_imports();
      if (std::ranges::all_of(profile_.recordings, &ProfileRecording::is_imported)) return std::move(audit_);
    }
    find_too_few_samples();
    find_missing_samples();
    find_missing_time();
    find_faults_in_samples();
    std::ranges::stable_sort(audit_.findings, std::greater{}, [](const Finding& finding) {
      // With few samples, the other findings' shares mean little too.
      return std::tuple(finding.verdict, finding.kind == "few-samples", finding.share.fraction(), finding.samples);
    });

    // Findings are split by module and reason, so many harmless ones can add up to a poor recording.
    audit_.verdict = std::max({judge(faults_.broken, kDistorting), judge(faults_.unnamed, kObscuring),
                               audit_.findings.empty() ? Verdict::good : audit_.findings.front().verdict});
    return std::move(audit_);
  }

 private:
  void sum_up() {
    audit_.whole_stacks = profile_.counts.of(StackEnd::root);
    audit_.broken_stacks = faults_.broken.samples();
    audit_.guessed_stacks = faults_.guessed.samples();
    audit_.corrected = faults_.corrected;
    audit_.unnamed = faults_.unnamed.samples();
    for (std::size_t index = 0; index < measures_.size(); ++index) {
      audit_.measures.push_back({.measure = static_cast<const Measure&>(measures_[index]),
                                 .total = measures_[index].total,
                                 .whole_weight = faults_.whole.of(index).weight,
                                 .broken_weight = faults_.broken.of(index).weight});
    }
    for (const auto& [site, tally] : faults_.sites) {
      audit_.break_sites.push_back({site.first, site.second, tally.samples(), largest_share(tally)});
    }
    std::ranges::stable_sort(audit_.break_sites, std::greater{},
                             [](const BreakSite& site) { return site.share.fraction(); });
  }

  [[nodiscard]] Share share_of(const MeasureTally& tally, std::size_t index) const {
    const Amount whole = measures_[index].total;
    std::string name = measures_.size() > 1 ? measures_[index].name : "";
    if (whole.weight == 0) return {std::move(name), tally.of(index).samples, whole.samples};
    return {std::move(name), tally.of(index).weight, whole.weight};
  }

  [[nodiscard]] Share largest_share(const MeasureTally& tally) const {
    Share largest;
    for (std::size_t index = 0; index < measures_.size(); ++index) {
      largest = std::ranges::max(largest, share_of(tally, index), {}, &Share::fraction);
    }
    return largest;
  }

  /// Also gives each measure its own verdict.
  Verdict judge(const MeasureTally& tally, Tolerance tolerance) {
    Verdict worst = Verdict::good;
    for (std::size_t index = 0; index < measures_.size(); ++index) {
      const ProfileMeasure& measure = measures_[index];
      const Verdict verdict = tolerance.judge(share_of(tally, index).fraction());
      Verdict& own = audit_.measures[index].verdict;
      own = std::max(own, verdict);
      const bool is_minor =
          measures_.size() > 1 && measure.unit == Unit::nanoseconds && measure.total.weight < kMinorMeasureNs;
      worst = std::max(worst, is_minor ? std::min(verdict, Verdict::fair) : verdict);
    }
    return worst;
  }

  void add(Finding finding, const MeasureTally& tally, Tolerance tolerance, ModuleId module = kNoModule) {
    if (tally.samples() == 0) return;
    finding.samples = tally.samples();
    finding.module = module;
    finding.verdict = judge(tally, tolerance);
    finding.share = largest_share(tally);
    audit_.findings.push_back(std::move(finding));
  }

  /// For a finding that has its verdict already, and that concerns the measures which pass the test.
  template <class Test>
  void add_for(Finding finding, Test concerns) {
    for (MeasureAudit& each : audit_.measures) {
      if (concerns(each.measure)) each.verdict = std::max(each.verdict, finding.verdict);
    }
    audit_.findings.push_back(std::move(finding));
  }

  void add_for_all(Finding finding) {
    add_for(std::move(finding), [](const Measure&) { return true; });
  }

  [[nodiscard]] std::uint64_t samples_read() const {
    return profile_.counts.samples + profile_.counts.filtered_out + profile_.totals.skipped_guests;
  }

  void find_imports() {
    audit_.verdict = Verdict::unknown;
    add_for_all({"imported", Verdict::unknown, 0, kNoModule,
                 "Another tool's profile cannot be audited: it does not say whether samples were lost or stacks cut.",
                 "For a profile that can be, use `regprof record`.", true});
  }

  void find_too_few_samples() {
    if (samples_read() == 0) {
      const bool is_heap = !profile_.events.empty() && profile_.events.front().measure.unit == Unit::bytes;
      return add_for_all({"no-samples", Verdict::poor, 0, kNoModule, "The recording has no samples.",
                          is_heap ? "For a program that allocates little, record with `--heap=1`."
                                  : "Record for longer; for a program that mostly waits, add `--off-cpu`.",
                          true});
    }
    const std::optional<ProfileMeasure> wall = wall_time_measure(profile_);
    // What a filter leaves out is no fault of the recording.
    const std::uint64_t left_out = samples_read() - profile_.counts.samples;
    for (const ProfileMeasure& measure : measures_) {
      const double effective = measure.effective_samples();
      if (!measure.traits.is_statistical || std::round(effective) + static_cast<double>(left_out) >= kFewSamples)
        continue;
      // That a program has hardly run is an answer, however few samples say so.
      if (wall && measure.unit == Unit::nanoseconds && measure.total.weight < wall->total.weight / 10) continue;
      // The same goes for a heap of which little was held.
      if (measure.unit == Unit::bytes && measure.name != "allocated") continue;
      const std::string which = measures_.size() > 1 ? " of " + measure.name : "";
      const bool is_uneven = measure.total.samples >= kFewSamples;
      add_for(
          {"few-samples", Verdict::fair, measure.total.samples + left_out, kNoModule,
           is_uneven ? fmt::format("Too few samples have most of the weight{} for shares to mean much.", which)
                     : fmt::format("There are too few samples{} for shares to mean much.", which),
           measure.unit == Unit::bytes ? "Sample more of the heap, as with `--heap=16K`, or all of it with `--heap=1`."
                                       : "Record for longer, or sample faster with `-F 10000`.",
           true},
          [&](const Measure& other) { return other == measure; });
    }
  }

  void find_missing_samples() {
    const RecordingTotals& totals = profile_.totals;
    if (totals.lost != 0) {
      const Share lost{"all samples", totals.lost, samples_read() + totals.lost};
      add_for_all({"lost", kDistorting.judge(lost.fraction()), totals.lost, kNoModule,
                   "Samples came faster than they were read and were lost, so busy moments count for too little.",
                   remedy_for_losses(profile_), true, lost});
    }
    if (totals.throttles != 0) {
      add_for_all({"throttled", kDistorting.judge(Share{{}, totals.throttles, samples_read()}.fraction()), 0, kNoModule,
                   fmt::format("The kernel paused sampling {}, and nothing says what ran meanwhile.",
                               format_count(totals.throttles, "time")),
                   "Record with `-F` well below /proc/sys/kernel/perf_event_max_sample_rate.", true});
    }
    if (totals.skipped_guests != 0) {
      add_for_all({.kind = "skipped-guests",
                   .samples = totals.skipped_guests,
                   .summary = "Samples that hit a virtual machine are left out.",
                   .remedy = "Read without `--guest skip` to see them."});
    }
  }

  void find_missing_time() {
    for (Finding& finding : find_unsampled_time(profile_)) {
      add_for(std::move(finding), [](const Measure& measure) { return measure.traits.is_statistical; });
    }
    for (Finding& finding : find_sampling_effects(profile_)) {
      add_for(std::move(finding), [](const Measure& measure) { return measure.traits.is_waiting; });
    }
  }

  void find_faults_in_samples() {
    for (const auto& [key, tally] : faults_.ends) {
      const auto [end, module] = key;
      const Tolerance if_not_broken = end == StackEnd::no_user_state ? kHarmless : kLimiting;
      add(advise_on_stack_end(profile_, end, module), tally, is_broken(end) ? kDistorting : if_not_broken, module);
    }
    for (const auto& [summary, explained] : faults_.explained) add(explained.finding, explained.tally, kDistorting);
    for (const auto& [key, tally] : faults_.unnamed_by_place) {
      // A missing binary explains its missing names too, and has its own finding.
      const auto missing = faults_.ends.find({StackEnd::missing_binary, key.first});
      if (key.first != kNoModule && missing != faults_.ends.end() && 2 * missing->second.samples() >= tally.samples())
        continue;
      add(advise_on_missing_symbols(profile_, key.first, key.second), tally, kObscuring, key.first);
    }
    for (const auto& [module, tally] : faults_.guesses)
      add(advise_on_guesses(profile_, module), tally, kLimiting, module);
    const auto add_note = [&](Note note, Tolerance tolerance) {
      add(advise_on_note(note), faults_.notes.at(static_cast<std::size_t>(note)), tolerance);
    };
    for (const Note note : {Note::skid, Note::mixed_state, Note::guest}) add_note(note, kLimiting);
    for (const Note note : {Note::retagged, Note::segmented}) add_note(note, kHarmless);
    if (const auto finding = advise_on_approximate_lines(profile_)) add(*finding, faults_.approximate, kHarmless);
    add_note(Note::malformed, kDistorting);
    add(advise_on_waits_without_stacks(profile_), faults_.waits_without_stacks, kLimiting);
  }

  const Profile& profile_;
  std::vector<ProfileMeasure> measures_;
  Faults faults_;
  Audit audit_;
};

}  // namespace

Audit audit_profile(const Profile& profile) { return Auditor(profile).run(); }

}  // namespace regprof
