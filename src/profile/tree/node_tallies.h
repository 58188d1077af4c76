#pragma once

// The samples of a call tree's nodes. Few nodes have samples of their own, and a subtree is a range of nodes. So only
// running sums are kept, at those few, and a node's total is the difference of two of them.

#include <absl/numeric/int128.h>

#include <bit>
#include <vector>

#include "profile/profile.h"

namespace regprof {

using NodeId = std::uint32_t;

/// The samples of a node, or of an entry.
struct Tally {
  Amount self;
  Amount total;
  /// Of `self.weight`.
  std::uint64_t waiting = 0;
  /// Of `self.samples`: those that a rule corrected.
  std::uint64_t corrected = 0;
  /// Of `total.samples`: those in which this frame was a guess, and those in which it was inlined.
  std::uint64_t guessed = 0;
  std::uint64_t inlined = 0;
};

/// Values for some of the nodes, which are added in the nodes' order. A node without one costs two bits.
template <class Value>
class SparseByNode {
 public:
  /// The value of the latest node that has one, or of a later node, which then gets `initial`.
  Value& extend_to(NodeId node, const Value& initial) {
    blocks_.resize(node / kBlock + 1, {.values_before = values_.size()});
    if (find(node) == nullptr) values_.push_back(initial);
    blocks_.back().bits |= bit_of(node);
    return values_.back();
  }

  [[nodiscard]] const Value* find(NodeId node) const {
    const bool has_value = node / kBlock < blocks_.size() && (blocks_[node / kBlock].bits & bit_of(node)) != 0;
    return has_value ? &values_[count_before(node)] : nullptr;
  }

  /// That of the last node before this one that has a value.
  [[nodiscard]] Value last_before(NodeId node) const {
    const std::size_t count = count_before(node);
    return count == 0 ? Value{} : values_[count - 1];
  }

 private:
  static constexpr NodeId kBlock = 64;
  struct Block {
    std::uint64_t bits = 0;
    std::size_t values_before = 0;
  };

  static std::uint64_t bit_of(NodeId node) { return std::uint64_t{1} << node % kBlock; }

  [[nodiscard]] std::size_t count_before(NodeId node) const {
    if (node / kBlock >= blocks_.size()) return values_.size();
    const Block& block = blocks_[node / kBlock];
    return block.values_before + static_cast<std::size_t>(std::popcount(block.bits & (bit_of(node) - 1)));
  }

  std::vector<Block> blocks_;
  std::vector<Value> values_;
};

/// Nodes must be added to in their order.
class NodeTallies {
 public:
  void add_self(NodeId node, Amount amount, bool is_waiting, bool is_corrected) {
    Sums& sums = sums_.extend_to(node, sums_.last_before(node));
    sums.samples += amount.samples;
    sums.weight += amount.weight;
    if (is_waiting) sums.waiting += amount.weight;
    if (is_corrected) sums.corrected += amount.samples;
  }

  void add_marks(NodeId node, std::uint64_t guessed, std::uint64_t inlined) {
    Marks& marks = marks_.extend_to(node, {});
    marks.guessed += guessed;
    marks.inlined += inlined;
  }

  /// Of the nodes from `first` up to but without `end`.
  [[nodiscard]] Amount sum(NodeId first, NodeId end) const {
    return between(sums_.last_before(first), sums_.last_before(end));
  }

  /// `end` is one past the node's last descendant.
  [[nodiscard]] Tally of(NodeId node, NodeId end) const {
    const Sums before = sums_.last_before(node);
    Tally tally{.total = between(before, sums_.last_before(end))};
    if (const Sums* own = sums_.find(node)) {
      tally.self = between(before, *own);
      tally.waiting = own->waiting - before.waiting;
      tally.corrected = own->corrected - before.corrected;
    }
    if (const Marks* marks = marks_.find(node)) {
      tally.guessed = marks->guessed;
      tally.inlined = marks->inlined;
    }
    return tally;
  }

 private:
  struct Sums {
    /// Wide, as an Amount's weight stops at the largest value, after which no difference would be right.
    absl::uint128 weight = 0;
    std::uint64_t samples = 0;
    std::uint64_t waiting = 0;
    std::uint64_t corrected = 0;
  };
  struct Marks {
    std::uint64_t guessed = 0;
    std::uint64_t inlined = 0;
  };

  static Amount between(const Sums& from, const Sums& to) {
    const absl::uint128 weight = to.weight - from.weight;
    return {to.samples - from.samples, weight > UINT64_MAX ? UINT64_MAX : absl::Uint128Low64(weight)};
  }

  SparseByNode<Sums> sums_;
  SparseByNode<Marks> marks_;
};

}  // namespace regprof
