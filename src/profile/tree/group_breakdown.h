#pragma once

#include <optional>
#include <vector>

#include "profile/tree/call_tree.h"

namespace regprof {

/// What the other events of a group, such as `{cycles,instructions}:S`, counted in each entry of their leader's tree.
class GroupBreakdown {
 public:
  enum class Part : std::uint8_t { self, total };

  struct Member {
    Measure measure;
    /// By EntryId. The root's total is the whole.
    std::vector<MemberAmount> self;
    std::vector<MemberAmount> total;

    [[nodiscard]] MemberAmount of(EntryId entry, Part part) const { return (part == Part::self ? self : total)[entry]; }
  };

  /// `tree` is of all the profile's rows, in the measure `leader`.
  GroupBreakdown(const Profile& profile, const ProfileMeasure& leader, const CallTree& tree);

  /// Empty unless the leader's samples read other events.
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  /// Whether the group has both instructions and cycles, as its leader or as members.
  [[nodiscard]] bool has_ipc() const { return instructions_ && cycles_; }
  /// Instructions per cycle. None if the entry has no cycles.
  [[nodiscard]] std::optional<double> ipc(EntryId entry, Part part) const;

 private:
  static constexpr std::size_t kLeader = SIZE_MAX;

  std::vector<Member> members_;
  /// Each is a position in `members_`, or `kLeader`.
  std::optional<std::size_t> instructions_;
  std::optional<std::size_t> cycles_;
};

}  // namespace regprof
