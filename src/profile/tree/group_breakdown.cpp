#include "profile/tree/group_breakdown.h"

#include <algorithm>

#include "base/text/text.h"
#include "model/core_event.h"

namespace regprof {
namespace {

// perf's generic names, then Arm's, Intel's and AMD's own.
constexpr auto kInstructionEvents = std::to_array<std::string_view>(
    {"instructions", "inst_retired", "inst_retired.any", "inst_retired.any_p", "ex_ret_instr"});
constexpr auto kCycleEvents =
    std::to_array<std::string_view>({"cycles", "cpu-cycles", "cpu_cycles", "cpu_clk_unhalted.thread",
                                     "cpu_clk_unhalted.thread_p", "ls_not_halted_cyc"});

bool is_one_of_events(const Measure& measure, std::span<const std::string_view> events) {
  const std::optional<CoreEvent> core = parse_core_event(measure.name);
  std::string_view name = core ? std::string_view(core->counted) : std::string_view(measure.name);
  if (name.starts_with("cpu/")) name.remove_prefix(std::string_view("cpu/").size());
  return std::ranges::count(events, lower_case(name.substr(0, name.find_first_of(":/,")))) != 0;
}

GroupBreakdown::Member sum_member(const Measure& measure, const CallTree& tree, std::vector<MemberAmount> by_node) {
  GroupBreakdown::Member member{measure, std::vector<MemberAmount>(tree.entries.size()),
                                std::vector<MemberAmount>(tree.entries.size())};
  for (NodeId id = 0; id < tree.nodes.size(); ++id) member.self[tree.nodes[id].entry] += by_node[id];
  for (std::size_t id = tree.nodes.size() - 1; id > 0; --id) by_node[tree.nodes[id].parent] += by_node[id];
  // As in a Breakdown, only an entry's outermost calls add to its total.
  std::vector<NodeId> counted_until(tree.entries.size());
  for (NodeId id = 0; id < tree.nodes.size(); ++id) {
    const CallNode& node = tree.nodes[id];
    if (id < counted_until[node.entry]) continue;
    counted_until[node.entry] = node.end;
    member.total[node.entry] += by_node[id];
  }
  return member;
}

}  // namespace

GroupBreakdown::GroupBreakdown(const Profile& profile, const ProfileMeasure& leader, const CallTree& tree) {
  if (profile.member_counts.empty() || leader.is_wall_time) return;
  const auto note_kind = [this](const Measure& measure, std::size_t position) {
    if (!instructions_ && is_one_of_events(measure, kInstructionEvents)) instructions_ = position;
    if (!cycles_ && is_one_of_events(measure, kCycleEvents)) cycles_ = position;
  };
  note_kind(leader, kLeader);
  for (const ProfileMeasure& measure : all_measures(profile)) {
    std::vector<MemberAmount> by_node;
    for (const MemberCount& count : profile.member_counts) {
      if (!measure.includes(count.member) || tree.leaves[count.row] == CallTree::kNoNode) continue;
      by_node.resize(tree.nodes.size());
      by_node[tree.leaves[count.row]] += count.amount;
    }
    if (by_node.empty()) continue;
    note_kind(measure, members_.size());
    members_.push_back(sum_member(measure, tree, std::move(by_node)));
  }
}

std::optional<double> GroupBreakdown::ipc(EntryId entry, Part part) const {
  if (!instructions_ || !cycles_) return std::nullopt;
  // The leader counts only in the samples that read the other event, since a merge may hold some that did not.
  const auto count = [&](std::size_t own, std::size_t other) {
    return static_cast<double>(own == kLeader ? members_[other].of(entry, part).leader_weight
                                              : members_[own].of(entry, part).weight);
  };
  const double cycles = count(*cycles_, *instructions_);
  return cycles != 0 ? std::optional(count(*instructions_, *cycles_) / cycles) : std::nullopt;
}

}  // namespace regprof
