// One edit changes the time of many functions. The function that was edited is found in three steps.
//
// 1. An edit changes a function's own instructions, the library code that it uses, or how much it asks of the user's
//    other functions. So a function of the user's is judged by the amount that shows this: self, own or total. A caller
//    that merely holds the change has it in neither self nor own, and its callees explain its total.
// 2. A function that is gone and a new one are a pair if they differ only in their signatures, or if one stands in the
//    other's place under one caller. The pair is judged as one function.
// 3. A change that mostly lies below one of those is a part of it, and is listed after all that are not.
//    Where real changes below a function cancel in part, its sum can be within the noise. It is still the place to
//    look.
//
// No step makes a change real that the NoiseModel has not judged so.

#include "analysis/diff/changed_functions.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "query/names/short_names.h"

namespace regprof {
namespace {

/// A narrower amount speaks for a function if it has this much of a wider one's change.
constexpr double kMostOfAChange = 0.75;
/// With fewer samples on one side, a function can be missing on the other by chance.
constexpr std::uint64_t kSamplesToBeMissed = 10;

/// Higher comes first. Among changes that may be noise, a slowdown counts twice as much as a speed-up.
std::pair<bool, double> prominence(const Change& change) {
  if (change.is_real) return {true, std::abs(change.delta)};
  return {false, change.margin == 0 ? 0 : std::max(change.delta, -change.delta / 2) / change.margin};
}

bool has_equal_amounts(const Change& a, const Change& b) { return a.before == b.before && a.after == b.after; }

Basis basis_of(const FunctionChange& function) {
  const Basis usual = function.is_in_calls ? Basis::total : Basis::self;
  const Change& other = function.is_in_calls ? function.total : function.self;
  const Change& own = function.own;
  if (!function.is_mine || has_equal_amounts(own, function.self)) return usual;
  if (own.is_real && other.is_real) {
    const bool is_explained =
        function.is_in_calls ? own.delta / other.delta < kMostOfAChange : other.delta / own.delta >= kMostOfAChange;
    if (is_explained) return usual;
  } else if (prominence(own) <= prominence(other)) {
    return usual;
  }
  return has_equal_amounts(own, function.total) ? Basis::total : Basis::own;
}

bool is_gone(const FunctionChange& function) { return function.total.after == Amount{}; }
bool is_new(const FunctionChange& function) { return function.total.before == Amount{}; }

class ChangeRanker {
 public:
  ChangeRanker(std::vector<FunctionChange>& functions, const DiffSide& before, const DiffSide& after,
               const NoiseModel& noise, Unit unit)
      : functions_(functions), before_(before), after_(after), noise_(noise), unit_(unit) {}

  void run() {
    for (FunctionChange& function : functions_) function.basis = basis_of(function);
    pair_by_name();
    pair_by_caller();
    find_parts();
    find_holders();
    std::ranges::stable_sort(functions_, std::greater{}, [](const FunctionChange& function) {
      return function.leads() ? std::tuple(true, true, std::abs(function.net_change().delta))
                              : std::tuple_cat(std::tuple(false), prominence(function.change()));
    });
  }

 private:
  /// The functions of the user's that only one side has, and that may be each other's counterparts.
  struct Candidates {
    std::vector<FunctionChange*> gone;
    std::vector<FunctionChange*> added;

    void add(FunctionChange& function) { (is_gone(function) ? gone : added).push_back(&function); }
  };

  static bool is_unpaired(const FunctionChange& function) {
    return function.is_mine && function.counterpart.empty() && is_gone(function) != is_new(function);
  }

  /// The one with two thirds of their weight, if there is one.
  static FunctionChange* dominant(const std::vector<FunctionChange*>& candidates) {
    const auto weight = [](const FunctionChange* one) {
      return static_cast<double>(one->total.before.weight) + static_cast<double>(one->total.after.weight);
    };
    double all = 0;
    for (const FunctionChange* candidate : candidates) all += weight(candidate);
    const auto found =
        std::ranges::find_if(candidates, [&](const FunctionChange* one) { return 3 * weight(one) >= 2 * all; });
    return found != candidates.end() ? *found : nullptr;
  }

  void pair_by_name() {
    std::map<std::string, Candidates> by_name;
    for (FunctionChange& function : functions_) {
      if (is_unpaired(function)) by_name[bare_name(function.name)].add(function);
    }
    for (const auto& [name, candidates] : by_name) {
      FunctionChange* gone = dominant(candidates.gone);
      FunctionChange* added = dominant(candidates.added);
      if (gone != nullptr && added != nullptr)
        join_pair(*gone, *added, {before_.own(gone->name), after_.own(added->name)});
    }
  }

  void pair_by_caller() {
    std::map<std::string, Candidates> by_caller;
    for (FunctionChange& function : functions_) {
      if (!is_unpaired(function) || function.total.before.samples + function.total.after.samples < kSamplesToBeMissed)
        continue;
      const DiffSide& side = is_gone(function) ? before_ : after_;
      const std::vector<Neighbour>& callers = side.breakdown().summaries[side.find(function.name).value()].callers;
      // The caller's signature may have changed too.
      if (!callers.empty())
        by_caller[bare_name(side.breakdown().tree.entries[callers.front().entry].name)].add(function);
    }
    for (const auto& [caller, candidates] : by_caller) {
      FunctionChange* gone = dominant(candidates.gone);
      FunctionChange* added = dominant(candidates.added);
      if (gone == nullptr || added == nullptr) continue;
      if (!join_pair(*gone, *added, {before_.total(gone->name), after_.total(added->name)})) continue;
      whole_subtrees_.insert(gone->name);
      whole_subtrees_.insert(added->name);
    }
  }

  /// The one whose change points the way of the pair's speaks for both. Returns whether the pair's change is real.
  bool join_pair(FunctionChange& gone, FunctionChange& added, const ObservedPair& amounts) {
    gone.counterpart = added.name;
    added.counterpart = gone.name;
    gone.is_part = added.is_part = true;
    const Change change = noise_.judge_total(amounts);
    FunctionChange& speaker = change.delta < 0 ? gone : added;
    if (!change.is_real || !speaker.total.is_real) return false;
    speaker.replacement = change;
    speaker.is_part = false;
    speaker.basis = Basis::total;
    causes_.insert(gone.name);
    causes_.insert(added.name);
    return true;
  }

  /// By the name of a function that changed, and then by that of a function of the user's above it: how much the first
  /// changed below the second.
  using Deltas = std::map<std::string_view, std::map<std::string_view, double>>;

  /// A node lies below the outermost function whose total changed, and else a library's node lies below its nearest
  /// caller of the user's.
  void add_deltas(const DiffSide& side, Deltas& deltas) const {
    const CallTree& tree = side.breakdown().tree;
    std::vector<const FunctionChange*> changed(tree.entries.size());
    std::vector<bool> holds_subtree(tree.entries.size());
    for (const FunctionChange& function : functions_) {
      const std::optional<EntryId> entry = side.find(function.name);
      if (entry && function.change().is_real) changed[*entry] = &function;
      if (entry) holds_subtree[*entry] = whole_subtrees_.contains(function.name);
    }
    // By depth, on the path to the current node. The root's entry stands for none.
    std::vector<EntryId> anchors{0};
    std::vector<NodeId> counted_until(tree.entries.size());
    absl::flat_hash_map<std::pair<EntryId, EntryId>, double> weights;
    for (NodeId id = 1; id < tree.nodes.size(); ++id) {
      const CallNode& node = tree.nodes[id];
      anchors.resize(node.depth);
      const EntryId above = anchors.back();
      const bool is_anchor = !holds_subtree[above] && side.is_mine(node.entry);
      anchors.push_back(is_anchor ? node.entry : above);
      const FunctionChange* function = changed[node.entry];
      if (function == nullptr || id < counted_until[node.entry]) continue;
      if (function->basis != Basis::self) counted_until[node.entry] = node.end;
      if (is_anchor || above == 0 || above == node.entry) continue;
      const Amount amount = function->basis == Basis::self ? tree.self_of(id) : tree.total_of(id);
      weights[{node.entry, above}] += static_cast<double>(amount.weight);
    }
    for (const auto& [entries, weight] : weights) {
      const FunctionChange& function = *changed[entries.first];
      const double per_run = weight / static_cast<double>(side.run_totals().size());
      deltas[function.name][tree.entries[entries.second].name] +=
          &side == &after_ ? per_run : -function.change().scale * per_run;
    }
  }

  void find_parts() {
    for (const FunctionChange& function : functions_) {
      if (!function.is_mine || !function.counterpart.empty() || !function.change().is_real) continue;
      causes_.insert(function.name);
      // A function that leaks more because it is called more is still the one to mend.
      if (function.is_in_calls && function.basis == Basis::total && unit_ != Unit::bytes)
        whole_subtrees_.insert(function.name);
    }
    Deltas deltas;
    add_deltas(before_, deltas);
    add_deltas(after_, deltas);
    for (FunctionChange& function : functions_) {
      const auto found = deltas.find(function.name);
      if (found == deltas.end()) continue;
      double below_causes = 0;
      for (const auto& [anchor, delta] : found->second) {
        const double share = delta / function.change().delta;
        if (causes_.contains(std::string(anchor))) below_causes += share;
        if (share > 0.5) function.under = anchor;
      }
      function.is_part |= below_causes > 0.5;
    }
  }

  void find_holders() {
    absl::flat_hash_map<std::string_view, FunctionChange*> by_name;
    for (FunctionChange& function : functions_) by_name.emplace(function.name, &function);
    for (FunctionChange& function : functions_) {
      if (function.is_part || function.under.empty()) continue;
      FunctionChange& holder = *by_name.at(function.under);
      if (!holder.counterpart.empty()) continue;
      function.is_part = holder.holds_changes = true;
      holder.basis = has_equal_amounts(holder.own, holder.total) ? Basis::total : Basis::own;
    }
  }

  std::vector<FunctionChange>& functions_;
  const DiffSide& before_;
  const DiffSide& after_;
  const NoiseModel& noise_;
  Unit unit_;
  /// The user's functions that really changed, and those of them whose change is in all that they call.
  absl::flat_hash_set<std::string> causes_;
  absl::flat_hash_set<std::string> whole_subtrees_;
};

}  // namespace

void rank_changed_functions(std::vector<FunctionChange>& functions, const DiffSide& before, const DiffSide& after,
                            const NoiseModel& noise, Unit unit) {
  ChangeRanker(functions, before, after, noise, unit).run();
}

}  // namespace regprof
