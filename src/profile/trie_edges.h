#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "profile/next_id.h"

namespace regprof {

/// Numbers the nodes of a trie in the order of their making. The root is 0.
class TrieEdges {
 public:
  struct Child {
    std::uint32_t node;
    bool is_new;
  };

  /// Makes the child if there is none with this label. A label here is any 32-bit id, not a sample's label.
  Child child(std::uint32_t parent, std::uint32_t label) {
    const std::uint32_t fresh = next_id(first_edges_);
    const std::uint64_t key = std::uint64_t{parent} << 32 | label;
    // Both tables are larger than the CPU's cache, so wait for them at once.
    other_edges_.prefetch(key);
    Edge& first = first_edges_[parent];
    if (first.node == 0) first = {label, fresh};
    const std::uint32_t node = first.label == label ? first.node : other_edges_.try_emplace(key, fresh).first->second;
    if (node == fresh) first_edges_.emplace_back();
    return {node, node == fresh};
  }

 private:
  struct Edge {
    std::uint32_t label = 0;
    std::uint32_t node = 0;
  };

  /// By parent. Most have one child at most, and it lies next to them in memory, so it needs no hash table.
  std::vector<Edge> first_edges_{Edge{}};
  /// By parent and label.
  absl::flat_hash_map<std::uint64_t, std::uint32_t> other_edges_;
};

}  // namespace regprof
