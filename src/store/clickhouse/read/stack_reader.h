#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "profile/build/profile_tables.h"
#include "store/clickhouse/database.h"
#include "store/clickhouse/dictionary.h"

namespace regprof::store {

/// What stands for a name, a frame or a stack that the store has lost. Its samples still count.
inline constexpr std::string_view kMissingName = "[missing from the store]";

/// The part of a store's dictionaries that some stacks need.
struct Dictionaries {
  absl::flat_hash_map<ContentId, StoredStack> stacks;
  absl::flat_hash_map<ContentId, StoredFrame> frames;
  absl::flat_hash_map<ContentId, std::string> names;
};

[[nodiscard]] Dictionaries fetch_dictionaries(Database& database, const absl::flat_hash_set<ContentId>& stacks);

/// Puts stored stacks into a profile.
class StackReader {
 public:
  struct Stack {
    /// Without its event, thread and labels.
    RowKey row;
    Mode mode = Mode::unknown;
  };

  StackReader(const Dictionaries& dictionaries, ProfileTables& tables) : dictionaries_(dictionaries), tables_(tables) {}

  [[nodiscard]] Stack stack(ContentId id);
  /// Whether anything has had to be kMissingName.
  [[nodiscard]] bool has_missed() const { return has_missed_; }

 private:
  StackId stack_of(const std::vector<ContentId>& frames);
  FrameId frame_of(ContentId id);
  FrameId missing_frame();
  std::string name_of(ContentId id);

  const Dictionaries& dictionaries_;
  ProfileTables& tables_;
  absl::flat_hash_map<ContentId, Stack> stacks_;
  absl::flat_hash_map<ContentId, FrameId> frames_;
  bool has_missed_ = false;
};

}  // namespace regprof::store
