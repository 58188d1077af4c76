#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "profile/build/profile_tables.h"
#include "query/interpreter_folder.h"

namespace regprof {

/// Turns samples' frames into a profile's stacks. It caches by location, so each name is looked up once a stream.
class StackInterner {
 public:
  /// As in RowKey.
  struct Stacks {
    StackId shown = kEmptyStack;
    StackId doubted_natives = kEmptyStack;
    bool is_nameless_by_folding = false;
  };

  StackInterner(const Profile& profile, ProfileTables& tables, FoldOptions folding)
      : profile_(profile), tables_(tables), folder_(std::move(folding)) {}

  /// The ids of modules and locations hold only within one stream.
  void forget_stream();
  [[nodiscard]] Stacks intern(const Sample& sample);

 private:
  /// What tells frames at one location apart.
  struct Variant {
    std::uint64_t position = 0;
    std::uint32_t traits = 0;
    bool operator==(const Variant&) const = default;
  };
  static constexpr FrameId kUnseen = UINT32_MAX;
  /// The frame that a location last stood for.
  struct Slot {
    Variant variant;
    FrameId frame = kUnseen;
  };
  struct Step {
    FrameId frame;
    StackId stack;
  };

  Stacks intern_with_scripts(const Sample& sample);
  /// Of `root_first_`.
  StackId intern_path();
  [[nodiscard]] Variant variant_of(const Frame& frame) const;
  FrameId frame_id(const Frame& frame, const Location& location);
  void fill_slot(Slot& slot, const Frame& frame, const Location& location, Variant variant);
  ModuleId module_id(const Module* module);
  ModuleId script_module_id(const Location& location);

  const Profile& profile_;
  ProfileTables& tables_;
  InterpreterFolder folder_;
  /// By Location::id.
  std::vector<Slot> slots_;
  std::vector<FrameId> root_first_;
  /// The last stack from its root. Most of the next one is the same, and needs no search.
  std::vector<Step> last_path_;
  absl::flat_hash_map<const Module*, ModuleId> stream_modules_;
  std::vector<SourceLine> chain_;
};

}  // namespace regprof
