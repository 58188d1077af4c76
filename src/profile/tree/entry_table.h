#pragma once

#include <absl/container/flat_hash_map.h>

#include <tuple>

#include "profile/tree/call_tree.h"

namespace regprof {

/// Decides which entry of a call tree a piece of a profile belongs to.
class EntryTable {
 public:
  EntryTable(const Profile& profile, const TreeOptions& options);

  /// `line` is a position in `Profile::lines`.
  EntryId of_code(std::uint32_t line, Mode mode);
  /// By thread or process where that is the grouping, else by name.
  EntryId of_task(ThreadId thread);
  EntryId of_gap(StackEnd end);
  EntryId of_waiting() { return intern({.name = "[waiting]", .kind = EntryKind::waiting}); }
  EntryId of_empty_stack() { return intern({.name = profile_.functions[kNoFunction].name}); }

  [[nodiscard]] std::vector<Entry> take() { return std::move(entries_); }

 private:
  static constexpr EntryId kUnseen = UINT32_MAX;

  [[nodiscard]] Entry describe_code(SourceLine source, Mode mode) const;
  /// Entries are the same if their kind, name and `identity` are.
  EntryId intern(Entry entry, std::uint64_t identity = 0);

  const Profile& profile_;
  const TreeOptions& options_;
  std::vector<Entry> entries_;
  /// By position in `Profile::lines` for Grouping::line, else by FunctionId.
  std::vector<EntryId> code_;
  std::vector<EntryId> tasks_;
  /// The thread that names each task: its last name, or its process's first thread's.
  absl::flat_hash_map<std::uint64_t, ThreadId> namesakes_;
  absl::flat_hash_map<std::tuple<EntryKind, std::string, std::uint64_t>, EntryId> ids_;
};

}  // namespace regprof
