// A diff builds each side's call tree by function name, and has the NoiseModel judge every function's self and total
// weight. A function is ranked by its total only if neither its own code nor its callees explain the change, or if
// changed_functions.cpp finds that it is the one that was edited.

#include "analysis/diff/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "analysis/diff/changed_functions.h"
#include "analysis/diff/diff_side.h"
#include "profile/build/profile_builder.h"
#include "regprof/error.h"

namespace regprof {
namespace {

bool are_comparable(const Measure& a, const Measure& b) {
  // An exact heap can be compared with a sampled one.
  if (a.unit == Unit::bytes) return b.unit == a.unit && a.name == b.name;
  const bool is_named_by_unit = a.unit == Unit::nanoseconds || a.unit == Unit::events;
  return a.traits == b.traits && a.unit_name == b.unit_name && (is_named_by_unit || a.name == b.name);
}

std::pair<ProfileMeasure, ProfileMeasure> comparable_measures(const Profile& before, const Profile& after) {
  const std::vector<ProfileMeasure> new_measures = sampled_measures(after);
  for (const ProfileMeasure& a : sampled_measures(before)) {
    for (const ProfileMeasure& b : new_measures) {
      if (are_comparable(a, b)) return {a, b};
    }
  }
  if (before.counts.samples == 0 || after.counts.samples == 0) {
    throw Error(fmt::format("the {} recording has no samples to compare", before.counts.samples == 0 ? "old" : "new"),
                "Record for longer, or filter less.");
  }
  if (before.has_imports() || after.has_imports()) {
    throw Error(fmt::format("the old profile counts {} and the new one {}, which cannot be compared",
                            sampled_measures(before).front().name, sampled_measures(after).front().name),
                "Make both with one tool, or write both as folded stacks with `regprof export` and pass --normalize.");
  }
  throw Error(fmt::format("the old recording counts {} and the new one {}, which cannot be compared",
                          sampled_measures(before).front().name, sampled_measures(after).front().name),
              "Record both with the same -e.");
}

/// None for one run, which is its own sum.
std::optional<Profile> sum_of(std::span<const Profile> runs) {
  if (runs.size() == 1) return std::nullopt;
  ProfileBuilder builder({.timeline = runs.front().has_timeline, .addresses = runs.front().has_addresses});
  for (const Profile& run : runs) builder.add(run);
  return builder.take();
}

std::vector<DiffRun> runs_with(std::span<const Profile> profiles, const Measure& measure) {
  std::vector<DiffRun> runs;
  for (const Profile& profile : profiles) {
    const std::vector<ProfileMeasure> measures = sampled_measures(profile);
    const auto own = std::ranges::find_if(measures, [&](const Measure& each) { return each == measure; });
    if (own == measures.end()) {
      throw Error(fmt::format("{} has no samples of {}, as the other runs on its side have",
                              profile.recordings.front().path, measure.name),
                  "Record all runs in the same way.");
    }
    runs.push_back({profile, *own});
  }
  return runs;
}

std::vector<std::string> names_in_either(const DiffSide& before, const DiffSide& after) {
  std::set<std::string> names;
  for (const Breakdown* side : {&before.breakdown(), &after.breakdown()}) {
    for (const EntryId entry : side->ranked(SortKey::total)) names.insert(DiffSide::name_of(side->tree.entries[entry]));
  }
  return {names.begin(), names.end()};
}

/// The number of tests, for the correction for multiple comparisons. Parts under 1% rarely raise a false alarm.
std::size_t count_tests(const DiffSide& side) {
  const std::uint64_t least = side.breakdown().tree.total().weight / 100;
  std::size_t tests = 0;
  for (EntryId entry = 0; entry < side.breakdown().summaries.size(); ++entry) {
    const EntrySummary& summary = side.breakdown().summaries[entry];
    const std::uint64_t own = side.own_sum(entry).weight;
    if (own - summary.self.weight > least && summary.total.weight - own > least) ++tests;
    if (summary.self.weight > least) ++tests;
    if (summary.total.weight - summary.self.weight > least) ++tests;
  }
  return tests;
}

/// Whether the change in a function's total is more than its own code and its callees' overall changes account for.
bool changed_in_calls(const FunctionChange& function, const DiffSide& before, const DiffSide& after) {
  const Change& total = function.total;
  const bool grew = total.delta > 0;
  const DiffSide& larger = grew ? after : before;
  const auto entry = larger.find(function.name);
  if (!entry || total.delta == 0 || (function.self.is_real && !total.is_real)) return false;

  const auto real = [](std::uint64_t weight) { return static_cast<double>(weight); };
  double explained = real(function.self.after.weight) - total.scale * real(function.self.before.weight);
  for (const Neighbour& callee : larger.breakdown().summaries[*entry].callees) {
    const std::string& name = larger.breakdown().tree.entries[callee.entry].name;
    const std::uint64_t callee_before = before.total(name).amount.weight;
    const std::uint64_t callee_after = after.total(name).amount.weight;
    const double our_part =
        real(larger.observe(callee.amount).amount.weight) / std::max(1.0, real(grew ? callee_after : callee_before));
    explained += our_part * (real(callee_after) - total.scale * real(callee_before));
  }
  return explained / total.delta < 0.75;
}

double slowdown_percent(const ProfileDiff& diff) {
  double in_own_code = 0;
  double in_calls = 0;
  double with_libraries = 0;
  for (const FunctionChange& function : diff.functions) {
    const auto counted = [&](const Change& change) {
      return change.is_real && (change.delta > 0 || function.total.after == Amount{}) ? change.delta : 0;
    };
    in_own_code += counted(function.self);
    if (function.is_in_calls) in_calls += counted(function.total);
    if (function.is_mine && function.counterpart.empty()) with_libraries += counted(function.own);
  }
  // More calls also show in their callee's own time, so the sums overlap.
  const double expected = diff.scale * static_cast<double>(diff.before.total.weight);
  const double in_functions = std::max({in_own_code, in_calls, with_libraries, 0.0}) / std::max(expected, 1.0);
  const Change& program = diff.program;
  const double in_program = program.delta / std::max(program.scale * static_cast<double>(program.before.weight), 1.0);
  return 100 * std::max(in_functions, program.is_real ? in_program : 0);
}

std::vector<Change> judge_nodes(const DiffSide& old_side, const DiffSide& new_side, const NoiseModel& noise) {
  const CallTree& before = old_side.stacks();
  const CallTree& after = new_side.stacks();
  absl::flat_hash_map<std::pair<NodeId, std::string_view>, NodeId> old_children;
  for (NodeId id = 1; id < before.nodes.size(); ++id) {
    old_children.try_emplace({before.nodes[id].parent, before.entry_of(id).name}, id);
  }
  constexpr NodeId kAbsent = UINT32_MAX;
  std::vector<NodeId> twins(after.nodes.size(), CallTree::kRoot);
  std::vector<Change> changes;
  changes.reserve(after.nodes.size());
  for (NodeId id = 0; id < after.nodes.size(); ++id) {
    if (id != CallTree::kRoot) {
      const auto found = old_children.find(
          std::pair<NodeId, std::string_view>{twins[after.nodes[id].parent], after.entry_of(id).name});
      twins[id] = found == old_children.end() ? kAbsent : found->second;
    }
    const Amount old_total = twins[id] == kAbsent ? Amount{} : before.total_of(twins[id]);
    changes.push_back(noise.judge_self({old_side.observe(old_total), new_side.observe(after.total_of(id))}));
  }
  return changes;
}

}  // namespace

ProfileDiff diff_profiles(const Profile& before, const Profile& after, RunModel model) {
  return diff_runs({&before, 1}, {&after, 1}, model);
}

ProfileDiff diff_runs(std::span<const Profile> old_runs, std::span<const Profile> new_runs, RunModel model,
                      const DiffOptions& options) {
  const std::string& label_key = options.label_key;
  const std::optional<Profile> old_sum = sum_of(old_runs);
  const std::optional<Profile> new_sum = sum_of(new_runs);
  const Profile& before = old_sum ? *old_sum : old_runs.front();
  const Profile& after = new_sum ? *new_sum : new_runs.front();
  ProfileDiff diff{.old_runs = old_runs.size(), .new_runs = new_runs.size(), .label_key = label_key};
  std::tie(diff.before, diff.after) = comparable_measures(before, after);
  // A busy machine changes how long things take, not how many instructions, faults or calls there are.
  const bool may_be_time = diff.before.follows_time() || before.recordings.front().imported_format == "folded";
  diff.model = model == RunModel::noisy && !may_be_time ? RunModel::steady : model;
  const SharedMyCode my_code = options.finds_my_code ? SharedMyCode(before, after) : SharedMyCode();
  const DiffSide old_side({before, diff.before}, runs_with(old_runs, diff.before), after, my_code, label_key);
  const DiffSide new_side({after, diff.after}, runs_with(new_runs, diff.after), before, my_code, label_key);
  diff.program = judge_program(old_side.run_totals(), new_side.run_totals(), diff.model);
  diff.before.total = diff.program.before;
  diff.after.total = diff.program.after;

  const std::vector<std::string> names = names_in_either(old_side, new_side);
  std::vector<ObservedPair> selves;
  selves.reserve(names.size());
  for (const std::string& name : names) selves.push_back({old_side.self(name), new_side.self(name)});
  const NoiseModel noise(selves, diff.model, std::max(count_tests(old_side), count_tests(new_side)), diff.program);
  diff.scale = noise.scale();

  for (const std::string& name : names) {
    const bool is_in_new = new_side.find(name).has_value();
    const DiffSide& side = is_in_new ? new_side : old_side;
    const Entry& entry = side.breakdown().tree.entries[*side.find(name)];
    FunctionChange& function =
        diff.functions.emplace_back(FunctionChange{entry.name, module_label(is_in_new ? after : before, entry.module),
                                                   noise.judge_self({old_side.self(name), new_side.self(name)}),
                                                   noise.judge_total({old_side.total(name), new_side.total(name)})});
    function.kind = entry.kind;
    function.is_mine = side.is_mine(*side.find(name));
    const Change own = noise.judge_total({old_side.own(name), new_side.own(name)});
    function.own = own.before == function.self.before && own.after == function.self.after ? function.self : own;
    function.is_in_calls = !entry.is_label_row() && changed_in_calls(function, old_side, new_side);
  }
  rank_changed_functions(diff.functions, old_side, new_side, noise, diff.after.unit);
  diff.slowdown_percent = slowdown_percent(diff);
  if (options.with_tree) {
    diff.tree = new_side.stacks();
    diff.node_changes = judge_nodes(old_side, new_side, noise);
  }
  return diff;
}

}  // namespace regprof
