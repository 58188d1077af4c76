#include "analysis/diff/diff_side.h"

#include <algorithm>

#include "analysis/diff/statistics.h"
#include "profile/time_balance.h"
#include "profile/timeline.h"

namespace regprof {
namespace {

/// The timeline is cut into this many parts, few enough that each holds many turns of a program's main loop.
constexpr std::size_t kSlices = 8;

absl::flat_hash_set<BuildId> builds_in(const Profile& profile) {
  absl::flat_hash_set<BuildId> builds;
  for (const ProfileModule& module : profile.modules) {
    if (!module.build_id.empty()) builds.insert(module.build_id);
  }
  return builds;
}

/// `sum_of_squares` is of the function's samples in each slice.
double dispersion_of(double sum_of_squares, std::uint64_t samples, std::uint64_t all_samples) {
  constexpr double kLeastChanceVariance = 5;
  const double mean = static_cast<double>(samples) / kSlices;
  const double by_chance = mean * (1 - static_cast<double>(samples) / static_cast<double>(all_samples));
  if (by_chance < kLeastChanceVariance) return 1;
  return (sum_of_squares - kSlices * mean * mean) / (kSlices - 1) / by_chance;
}

/// A heap's samples differ in weight, so their number says little. The variance of its bytes is at most those bytes
/// times the mean distance between samples. This is relative to `weight`, and none for other measures.
std::optional<double> heap_variance(const ProfileMeasure& measure, std::uint64_t weight) {
  if (measure.unit != Unit::bytes || (measure.traits.is_statistical && measure.period == 0)) return std::nullopt;
  return static_cast<double>(measure.period) / std::max(static_cast<double>(weight), 1.0);
}

RunTotal total_of_run(const DiffRun& run) {
  // A counter's samples add up to what it counted. Only the choice of some of them brings chance in.
  constexpr double kDispersionOfAllSamples = 0.1;
  // Another tool may have chosen too.
  const bool has_all_samples = run.profile.counts.filtered_out == 0 && !run.profile.has_imports();
  RunTotal total{run.measure.total, has_all_samples ? kDispersionOfAllSamples : 1};
  if (!run.measure.traits.is_statistical) return {run.measure.total, 0};
  if (const std::optional<double> variance = heap_variance(run.measure, total.amount.weight))
    return {total.amount, *variance * static_cast<double>(total.amount.samples)};
  const TimeBalance time = time_balance(run.profile).value_or(TimeBalance{});
  const double unsampled =
      static_cast<double>(time.unsampled_sum_ns) / std::max(static_cast<double>(time.used_ns()), 1.0);
  if (run.measure.unsampled_weight == 0) total.dispersion = std::max(total.dispersion, unsampled);
  if (run.measure.unit == Unit::nanoseconds && time.speed_probes != 0 && time.speed_probe_ns != 0) {
    total.probe_ns = static_cast<double>(time.speed_probe_ns) / static_cast<double>(time.speed_probes);
  }
  return total;
}

/// How far a function's share of one run is from its share of all, relative to that. A large function moves the
/// whole with it, so its share says too little.
double share_deviation(std::uint64_t in_run, std::uint64_t run, std::uint64_t in_all, std::uint64_t all) {
  if (run == 0 || in_all == 0) return 0;
  const double share = static_cast<double>(in_all) / static_cast<double>(all);
  return (static_cast<double>(in_run) / static_cast<double>(run) / share - 1) / std::max(1 - share, 0.25);
}

}  // namespace

DiffSide::DiffSide(const DiffRun& all, std::span<const DiffRun> runs, const Profile& other, const SharedMyCode& my_code,
                   std::string label_key)
    : other_builds_(builds_in(other)),
      script_names_(all.profile, other),
      label_key_(std::move(label_key)),
      breakdown_(build_call_tree(all.profile, all.measure, options_for(all.profile))) {
  if (!label_key_.empty()) {
    TreeOptions by_function = options_for(all.profile);
    by_function.grouping = Grouping::name;
    stacks_on_labels_ = build_call_tree(all.profile, all.measure, by_function);
  }
  std::ranges::transform(runs, std::back_inserter(run_totals_), total_of_run);
  for (const EntryId entry : breakdown_.ranked(SortKey::total))
    entries_.emplace(name_of(breakdown_.tree.entries[entry]), entry);
  for (const Entry& entry : breakdown_.tree.entries) {
    is_mine_.push_back(entry.kind == EntryKind::code &&
                       my_code.has(all.profile, all.profile.functions[entry.source.function]));
  }
  sums_ = amounts_in(breakdown_.tree);
  observations_.resize(sums_.size());
  for (std::size_t entry = 0; entry < sums_.size(); ++entry) {
    std::ranges::transform(sums_[entry], observations_[entry].begin(), [&](Amount sum) {
      Observation observed = observe(sum);
      observed.known_variance = heap_variance(all.measure, observed.amount.weight);
      return observed;
    });
  }
  if (!all.profile.timeline.empty() && all.measure.total.samples != 0) measure_dispersion(all.profile, all.measure);
  if (runs.size() > 1) measure_spread(runs);
}

/// "module+0xstart" names a function only within one build, so across a rebuild such code is known by its module.
TreeOptions DiffSide::options_for(const Profile& profile) const {
  const auto function_name = [this, &profile](const ProfileFunction& function) {
    if (function.is_script()) return script_names_.name_of(profile, function);
    if (function.name == kUnsampledName) return function.name;
    if (function.has_symbol || other_builds_.contains(profile.modules[function.module].build_id)) return function.name;
    const std::string label = module_label(profile, function.module);
    return label.starts_with('[') ? label : "[" + label + "]";
  };
  return {.grouping = label_key_.empty() ? Grouping::name : Grouping::label,
          .label_key = label_key_,
          .charge_waits_to_user = true,
          .name_of = function_name};
}

Observation DiffSide::observe(Amount amount) const {
  return {.amount = {amount.samples, amount.weight / run_totals_.size()}, .runs = run_totals_.size()};
}

DiffSide::ByAmount<Amount> DiffSide::amounts_in(const CallTree& tree) const {
  constexpr auto kOwn = static_cast<std::size_t>(Basis::own);
  const std::vector<EntrySummary> summaries = sum_entries(tree);
  ByAmount<Amount> amounts(is_mine_.size());
  // By the tree's EntryId: this side's, if it is one of the user's functions. Else the root's.
  std::vector<EntryId> mine(tree.entries.size());
  for (EntryId in_tree = 1; in_tree < tree.entries.size(); ++in_tree) {
    const std::optional<EntryId> entry = find(name_of(tree.entries[in_tree]));
    if (!entry) continue;
    amounts[*entry] = {summaries[in_tree].self, summaries[in_tree].total, summaries[in_tree].self};
    if (is_mine_[*entry]) mine[in_tree] = *entry;
  }
  // By depth: the user's nearest function on the path to the current node.
  std::vector<EntryId> owners{0};
  for (NodeId id = 1; id < tree.nodes.size(); ++id) {
    const CallNode& node = tree.nodes[id];
    owners.resize(node.depth);
    owners.push_back(mine[node.entry] != 0 ? mine[node.entry] : owners.back());
    if (mine[node.entry] == 0 && owners.back() != 0) amounts[owners.back()][kOwn] += tree.self_of(id);
  }
  return amounts;
}

void DiffSide::measure_spread(std::span<const DiffRun> runs) {
  const std::uint64_t all = breakdown_.tree.total().weight;
  for (const DiffRun& run : runs) {
    const CallTree tree = build_call_tree(run.profile, run.measure, options_for(run.profile));
    const ByAmount<Amount> amounts = amounts_in(tree);
    for (const auto& [name, entry] : entries_) {
      for (std::size_t basis = 0; basis < kBases; ++basis) {
        observations_[entry][basis].squared_deviations += squared(
            share_deviation(amounts[entry][basis].weight, tree.total().weight, sums_[entry][basis].weight, all));
      }
    }
  }
}

void DiffSide::measure_dispersion(const Profile& profile, const ProfileMeasure& measure) {
  const std::uint64_t all = breakdown_.tree.total().samples;
  std::array<std::vector<TimedSample>, kSlices> slices;
  std::uint64_t seen = 0;
  for (const TimedSample& sample : profile.timeline) {
    const ProfileRow& row = profile.rows[sample.row];
    if (measure.includes(row.event) && row.amount.samples != 0) slices.at(seen++ * kSlices / all).push_back(sample);
  }

  ByAmount<double> squares(sums_.size());
  for (const std::vector<TimedSample>& samples : slices) {
    const ByAmount<Amount> amounts =
        amounts_in(build_call_tree(profile, rows_of_samples(profile, samples), measure, options_for(profile)));
    for (const auto& [name, entry] : entries_) {
      for (std::size_t basis = 0; basis < kBases; ++basis)
        squares[entry][basis] += squared(static_cast<double>(amounts[entry][basis].samples));
    }
  }
  for (const auto& [name, entry] : entries_) {
    for (std::size_t basis = 0; basis < kBases; ++basis)
      observations_[entry][basis].dispersion = dispersion_of(squares[entry][basis], sums_[entry][basis].samples, all);
  }
}

std::optional<EntryId> DiffSide::find(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

Observation DiffSide::observation(const std::string& name, Basis basis) const {
  const auto entry = find(name);
  return entry ? observations_[*entry].at(static_cast<std::size_t>(basis)) : observe({});
}

}  // namespace regprof
