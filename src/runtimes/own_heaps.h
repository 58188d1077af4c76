#pragma once

#include <span>
#include <string_view>

namespace regprof {

/// A runtime that keeps its objects where malloc does not see them.
struct OwnHeap {
  /// A symbol that its program or library exports, or with a dot in front, a section of that file.
  std::string_view marker;
  /// Whether its frames are taken by an interpreter's walker.
  bool has_walker = false;
  /// What `record --heap` misses, and what to do about that.
  std::string_view notice;
};

[[nodiscard]] std::span<const OwnHeap> own_heaps();

}  // namespace regprof
