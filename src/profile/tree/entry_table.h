#pragma once

#include <absl/container/flat_hash_map.h>

#include <tuple>

#include "profile/script_names.h"
#include "profile/tree/call_tree.h"

namespace regprof {

/// Decides which entry of a call tree a piece of a profile belongs to.
class EntryTable {
 public:
  EntryTable(const Profile& profile, const TreeOptions& options);

  /// `line` is a position in the frame's chain.
  EntryId of_code(const ProfileFrame& frame, std::uint32_t line);
  /// By thread or process where that is the grouping, else by name.
  EntryId of_task(ThreadId thread);
  EntryId of_labels(LabelSetId labels);
  EntryId of_gap(StackEnd end) { return intern({.name = gap_name(end), .kind = EntryKind::gap}); }
  EntryId of_waiting() { return intern({.name = "[waiting]", .kind = EntryKind::waiting}); }
  EntryId of_empty_stack() { return intern({.name = profile_.functions[kNoFunction].name}); }

  [[nodiscard]] const std::vector<Entry>& all() const { return entries_; }
  [[nodiscard]] std::vector<Entry> take() { return std::move(entries_); }

 private:
  static constexpr EntryId kUnseen = UINT32_MAX;

  [[nodiscard]] bool is_by_line() const {
    return options_.grouping == Grouping::line || options_.grouping == Grouping::frame;
  }
  void note_name(ThreadId id);
  EntryId intern_frame(const ProfileFrame& frame, std::uint32_t line);
  [[nodiscard]] Entry describe_code(SourceLine source, Mode mode) const;
  /// Entries are the same if their kind, name and `identity` are.
  EntryId intern(Entry entry, std::uint64_t identity = 0);

  const Profile& profile_;
  const TreeOptions& options_;
  ScriptNames script_names_{profile_};
  /// By FileId, under Grouping::line.
  std::vector<std::string> file_labels_;
  std::vector<Entry> entries_;
  /// By position in `Profile::lines` if `is_by_line`, else by FunctionId.
  std::vector<EntryId> code_;
  /// By ThreadId, and by LabelSetId.
  std::vector<EntryId> tasks_;
  std::vector<EntryId> label_sets_;
  /// By task: the entry of `Profile::threads` with a thread's last name, or with that of a process's main thread.
  absl::flat_hash_map<std::uint64_t, ThreadId> naming_threads_;
  /// Under Grouping::frame: by function, file, line, holder, inline depth, mode and being a guess.
  absl::flat_hash_map<std::tuple<FunctionId, FileId, std::uint32_t, FunctionId, std::uint32_t, Mode, bool>, EntryId>
      frames_;
  absl::flat_hash_map<FunctionId, EntryId> first_in_functions_;
  absl::flat_hash_map<std::tuple<EntryKind, std::string, std::uint64_t>, EntryId> ids_;
};

}  // namespace regprof
