#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <tuple>
#include <vector>

#include "profile/profile.h"
#include "profile/trie_edges.h"

namespace regprof {

/// Fills a profile's tables of modules, files, functions, frames and stacks, each distinct thing once.
class StackInterner {
 public:
  /// For `by_address`, see BuildOptions::addresses.
  StackInterner(Profile& profile, bool by_address) : profile_(profile), by_address_(by_address) {}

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
  [[nodiscard]] Variant variant_of(const Frame& frame) const;
  FrameId frame_id(const Frame& frame, const Location& location);
  void fill_slot(Slot& slot, const Frame& frame, const Location& location, Variant variant);
  std::uint32_t chain_id(std::span<const SourceLine> chain);
  ModuleId module_id(const Module* module);
  FileId file_id(std::string_view path);
  FunctionId function_id(ProfileFunction function);

  Profile& profile_;
  bool by_address_;
  /// By Location::id.
  std::vector<Slot> slots_;
  std::vector<FrameId> root_first_;
  /// The last stack from its root. Most of the next one is the same, and needs no search.
  std::vector<Step> last_path_;
  absl::flat_hash_map<const Module*, ModuleId> stream_modules_;
  absl::flat_hash_map<std::pair<std::string, BuildId>, ModuleId> modules_;
  absl::flat_hash_map<std::string, FileId> files_;
  absl::flat_hash_map<std::pair<ModuleId, std::string>, FunctionId> functions_;
  absl::flat_hash_map<std::tuple<FunctionId, std::uint64_t, std::uint32_t>, FrameId> frames_;
  /// Of `Profile::stacks`, labelled by FrameId.
  TrieEdges callees_;
  /// Labelled by FunctionId, from a function down through those that are inlined into it.
  TrieEdges chains_;
};

}  // namespace regprof
