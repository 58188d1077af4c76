#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <tuple>
#include <vector>

#include "profile/profile.h"

namespace regprof {

/// Fills a profile's tables of modules, files, functions, frames and stacks, each distinct thing once.
class StackInterner {
 public:
  explicit StackInterner(Profile& profile) : profile_(profile) {}

  /// The ids of modules and locations hold only within one stream.
  void forget_stream();
  [[nodiscard]] StackId intern(const Sample& sample);

 private:
  /// What tells frames at one location apart.
  struct Variant {
    std::uint64_t position = 0;
    std::uint32_t traits = 0;
    bool operator==(const Variant&) const = default;
  };
  /// What is known of one Location, and the frame that it last stood for.
  struct Slot {
    Variant variant;
    FrameId frame = 0;
    ModuleId module = kNoModule;
    std::uint32_t first_line = 0;
    /// Zero until the location is first seen.
    std::uint32_t line_count = 0;
  };
  struct Step {
    FrameId frame;
    StackId stack;
  };

  StackId callee_id(StackId caller, FrameId frame);
  FrameId frame_id(const Frame& frame, const Location& location);
  void fill_slot(Slot& slot, const Frame& frame, const Location& location, Variant variant);
  ModuleId module_id(const Module* module);
  FileId file_id(std::string_view path);
  FunctionId function_id(ProfileFunction function);

  Profile& profile_;
  /// By Location::id.
  std::vector<Slot> slots_;
  /// The last stack from its root. Most of the next one is the same, and needs no search.
  std::vector<Step> last_path_;
  absl::flat_hash_map<const Module*, ModuleId> stream_modules_;
  absl::flat_hash_map<std::pair<std::string, BuildId>, ModuleId> modules_;
  absl::flat_hash_map<std::string, FileId> files_;
  absl::flat_hash_map<std::pair<ModuleId, std::string>, FunctionId> functions_;
  absl::flat_hash_map<std::tuple<FunctionId, std::uint64_t, std::uint32_t>, FrameId> frames_;
  /// By StackId. Most stacks have one callee at most, and it lies next to them in memory, so it needs no hash table.
  std::vector<StackId> first_callees_{kEmptyStack};
  absl::flat_hash_map<std::pair<StackId, FrameId>, StackId> other_callees_;
};

}  // namespace regprof
