#include "analysis/audit/fault_counter.h"

#include <algorithm>
#include <set>

#include "analysis/audit/advice.h"
#include "profile/labels.h"
#include "runtimes/own_code.h"
#include "runtimes/vm/virtual_machine.h"

namespace regprof {
namespace {

/// What is the same for every row with one stack. There can be millions, so it has no std::optional.
struct StackFacts {
  static constexpr std::uint32_t kNone = INT32_MAX;

  FrameId outermost = 0;
  /// If a frame was guessed: the module of the code that the outermost such frame called.
  ModuleId guessed_from = kNone;
  /// The user frame that ran, and whether it is the only one.
  FrameId user_leaf : 31 = kNone;
  bool has_one_user_frame : 1 = false;
};

std::vector<StackFacts> learn_stack_facts(const Profile& profile) {
  std::vector<StackFacts> facts(profile.stacks.size());
  for (StackId id = 1; id < profile.stacks.size(); ++id) {
    const StackNode& node = profile.stacks[id];
    facts[id] = node.caller == kEmptyStack ? StackFacts{node.frame} : facts[node.caller];
    if (profile.frames[node.frame].mode == Mode::user) {
      facts[id].has_one_user_frame = facts[id].user_leaf == StackFacts::kNone;
      facts[id].user_leaf = node.frame & StackFacts::kNone;
    }
    if (node.caller == kEmptyStack || facts[id].guessed_from != StackFacts::kNone) continue;
    if (is_guess(profile.frames[profile.stacks[node.caller].frame].via)) {
      facts[id].guessed_from = profile.frames[node.frame].module;
    }
  }
  return facts;
}

/// The files of the interpreters whose scripts the profile has. Their frames are folded, so they need no names.
std::set<ModuleId> interpreter_files(const Profile& profile) {
  std::set<const OwnCode*> interpreters;
  for (const ProfileModule& module : profile.modules) {
    if (const OwnCode* own_code = own_code_of(module.runtime)) interpreters.insert(own_code);
  }
  std::set<ModuleId> files;
  for (const OwnCode* own_code : interpreters) {
    for (ModuleId id = 0; id < profile.modules.size(); ++id) {
      if (own_code->has_file(profile.modules[id].path)) files.insert(id);
    }
  }
  return files;
}

class FaultCounter {
 public:
  explicit FaultCounter(const Profile& profile) : profile_(profile), facts_(learn_stack_facts(profile)) {}

  Faults run(std::span<const ProfileMeasure> measures) {
    find_red_zone_users();
    std::vector<std::size_t> measure_of_event(profile_.events.size());
    for (std::size_t measure = 0; measure < measures.size(); ++measure) {
      for (EventId event = 0; event < profile_.events.size(); ++event) {
        if (measures[measure].includes(event)) measure_of_event[event] = measure;
      }
    }
    for (const ProfileRow& row : profile_.rows) {
      // A row without samples draws unsampled time.
      if (row.amount.samples != 0) count(row, measure_of_event[row.event]);
    }
    return std::move(faults_);
  }

 private:
  /// Only native frames are unwound, so only they can be to blame.
  [[nodiscard]] const StackFacts& facts_of(const ProfileRow& row) const {
    return facts_[row.doubted_natives != kEmptyStack ? row.doubted_natives : row.stack];
  }

  /// A shortage of stack bytes cuts stacks at any depth, and only now and then at the first frame. A function whose
  /// stacks nearly all end there needs bytes that no dump from sp upwards has.
  void find_red_zone_users() {
    const auto is_x86_64 = [](const ProfileRecording& recording) { return recording.machine == "x86_64"; };
    if (!std::ranges::all_of(profile_.recordings, is_x86_64)) return;
    std::map<FunctionId, std::pair<std::uint64_t, std::uint64_t>> all_and_cut;
    for (const ProfileRow& row : profile_.rows) {
      const StackFacts& facts = facts_[row.stack];
      if (facts.user_leaf == StackFacts::kNone) continue;
      auto& [all, cut] = all_and_cut[profile_.chain(facts.user_leaf).back().function];
      all += row.amount.samples;
      if (row.end == StackEnd::truncated && facts_of(row).has_one_user_frame) cut += row.amount.samples;
    }
    for (const auto& [function, samples] : all_and_cut) {
      if (samples.second >= 10 && samples.second >= samples.first * 8 / 10) red_zone_users_.insert(function);
    }
  }

  [[nodiscard]] bool waits(const ProfileRow& row) const { return profile_.events[row.event].measure.traits.is_waiting; }

  /// A wait that began during the recording has the scheduler's frames on top.
  [[nodiscard]] bool was_already_asleep(const ProfileRow& row) const {
    return waits(row) && profile_.frames[profile_.stacks[row.stack].frame].mode == Mode::user;
  }

  [[nodiscard]] std::optional<Finding> explain_break(const ProfileRow& row, FunctionId outermost) const {
    if (row.stack == kEmptyStack || row.end == StackEnd::missing_binary) return std::nullopt;
    if (was_already_asleep(row)) return advise_on_sleeper(profile_, row.end);
    if (row.end != StackEnd::truncated) return std::nullopt;
    const std::string& function = profile_.functions[outermost].name;
    if (std::optional<Finding> stack_switch = advise_on_stack_switch(profile_, function)) return stack_switch;
    const bool is_in_red_zone = facts_of(row).has_one_user_frame && red_zone_users_.contains(outermost);
    return is_in_red_zone ? advise_on_red_zone(profile_, function) : std::nullopt;
  }

  void count(const ProfileRow& row, std::size_t measure) {
    const auto add_to = [&](MeasureTally& tally) { tally.add(measure, row.amount); };
    const bool has_frames = row.stack != kEmptyStack;
    if (row.notes.any_correction()) faults_.corrected += row.amount.samples;
    for (std::size_t note = 0; note < faults_.notes.size(); ++note) {
      if (row.notes.has(static_cast<Note>(note))) add_to(faults_.notes.at(note));
    }
    if (!has_frames && waits(row)) return add_to(faults_.waits_without_stacks);

    const StackFacts& facts = facts_of(row);
    const FunctionId outermost = has_frames ? profile_.chain(facts.outermost).back().function : kNoFunction;
    if (is_broken(row.end)) {
      add_to(faults_.broken);
      add_to(faults_.sites[{row.end, outermost}]);
    }
    if (row.end == StackEnd::root) {
      add_to(faults_.whole);
    } else if (const std::optional<Finding> cause = is_broken(row.end) ? explain_break(row, outermost) : std::nullopt) {
      add_to(faults_.explained.try_emplace(cause->summary, Faults::Explained{*cause}).first->second.tally);
    } else {
      const bool is_the_modules_fault =
          row.end == StackEnd::no_unwind_info || row.end == StackEnd::missing_binary || row.end == StackEnd::bad_frame;
      add_to(faults_.ends[{row.end, is_the_modules_fault ? profile_.functions[outermost].module : kNoModule}]);
    }
    if (label_value(profile_, row.labels, kApproximateLines.key) == kApproximateLines.value)
      add_to(faults_.approximate);
    if (facts.guessed_from != StackFacts::kNone) {
      add_to(faults_.guessed);
      add_to(faults_.guesses[facts.guessed_from]);
    }
    if (!has_frames || row.is_nameless_by_folding) return;

    const FrameId leaf = profile_.stacks[row.stack].frame;
    const ProfileFrame& frame = profile_.frames[leaf];
    if (!profile_.functions[profile_.chain(leaf).front().function].has_symbol &&
        !interpreters_.contains(frame.module)) {
      add_to(faults_.unnamed);
      add_to(faults_.unnamed_by_place[{frame.mode == Mode::user ? frame.module : kNoModule, frame.mode}]);
    }
  }

  const Profile& profile_;
  std::vector<StackFacts> facts_;
  std::set<ModuleId> interpreters_ = interpreter_files(profile_);
  std::set<FunctionId> red_zone_users_;
  Faults faults_;
};

}  // namespace

Faults count_faults(const Profile& profile, std::span<const ProfileMeasure> measures) {
  return FaultCounter(profile).run(measures);
}

}  // namespace regprof
