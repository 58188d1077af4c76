#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string>
#include <tuple>
#include <vector>

#include "profile/profile.h"
#include "profile/trie_edges.h"

namespace regprof {

/// Fills a profile's tables, each distinct thing once. This class alone decides when two things are the same, so
/// summing samples and merging profiles agree. Each function returns the id of its argument, which it adds if it is
/// new.
class ProfileTables {
 public:
  explicit ProfileTables(Profile& profile)
      : profile_(profile),
        functions_(0, FunctionKey{&profile}, FunctionKey{&profile}),
        frames_(0, FrameKey{&profile}, FrameKey{&profile}) {}

  /// The first of the profile's recordings that comes from the same machine as this one.
  [[nodiscard]] std::uint32_t machine_of(std::uint32_t recording) const;

  /// Its sums are not added.
  EventId event_id(const ProfileEvent& event);
  ThreadId thread_id(std::uint32_t machine, std::optional<std::uint32_t> pid, std::optional<std::uint32_t> tid,
                     std::string_view comm);
  ModuleId module_id(const ProfileModule& module);
  FileId file_id(std::string_view path);
  FunctionId function_id(ProfileFunction function);
  /// `chain` gives the frame's lines, and must not be a part of the profile.
  FrameId frame_id(ProfileFrame frame, std::span<const SourceLine> chain);
  StackId stack_id(StackId caller, FrameId frame) {
    const auto [id, is_new] = callees_.child(caller, frame);
    if (is_new) profile_.stacks.push_back({caller, frame});
    return id;
  }
  LabelSetId label_set_id(Labels labels);
  std::uint32_t row_id(const RowKey& key);
  /// Gives the entry of `Profile::member_counts` itself.
  MemberCount& member_count(std::uint32_t row, EventId member);

 private:
  using OptionalId = std::optional<std::uint32_t>;

  /// Hashes and compares frames where they lie in the profile, so the index holds only their ids.
  struct FrameKey {
    const Profile* profile;
    std::size_t operator()(FrameId frame) const;
    bool operator()(FrameId a, FrameId b) const;
  };

  /// The same for functions. Names are long, so the index keeps their hashes for when it grows.
  struct HashedFunction {
    FunctionId id;
    std::uint32_t hash;
  };
  struct FunctionKey {
    const Profile* profile;
    std::size_t operator()(HashedFunction function) const { return absl::HashOf(function.hash); }
    bool operator()(HashedFunction a, HashedFunction b) const;
  };

  Profile& profile_;
  /// By machine, pid, tid and name.
  absl::flat_hash_map<std::tuple<std::uint32_t, OptionalId, OptionalId, std::string>, ThreadId> threads_;
  /// By the same without the name: the name that each thread had last, which spares most samples hashing theirs.
  absl::flat_hash_map<std::tuple<std::uint32_t, OptionalId, OptionalId>, ThreadId> latest_threads_;
  absl::flat_hash_map<std::pair<std::string, BuildId>, ModuleId> modules_;
  absl::flat_hash_map<std::string, FileId> files_;
  /// By module, name and the file to which that is local.
  absl::flat_hash_set<HashedFunction, FunctionKey, FunctionKey> functions_;
  absl::flat_hash_set<FrameId, FrameKey, FrameKey> frames_;
  /// Of `Profile::stacks`, by FrameId.
  TrieEdges callees_;
  /// By key, NUL and value.
  absl::flat_hash_map<std::string, LabelId> labels_;
  absl::flat_hash_map<std::vector<LabelId>, LabelSetId> label_sets_;
  /// Kept between calls, so that looking up a known set allocates nothing.
  std::string label_text_;
  std::vector<LabelId> label_set_;
  absl::flat_hash_map<std::pair<std::uint32_t, EventId>, std::uint32_t> member_counts_;
  /// By StackId. Most stacks have one row at most, which then needs no hash table.
  std::vector<std::uint32_t> first_rows_;
  absl::flat_hash_map<RowKey, std::uint32_t> other_rows_;
};

}  // namespace regprof
