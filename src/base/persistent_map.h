#pragma once

// A treap: a search tree by key, and a heap by the key's hash, which keeps it balanced in whatever order keys come.
// Nodes never change. An update copies the path to its key, and shares all else with the map as it was.

#include <absl/hash/hash.h>

#include <functional>
#include <iterator>
#include <memory>
#include <utility>

namespace regprof {

/// An ordered map that is copied in constant time, and changed in logarithmic time without touching its copies.
template <class Key, class Value>
class PersistentMap {
  struct Node;
  using Tree = std::shared_ptr<const Node>;

 public:
  /// Gives the values in the order of their keys.
  class Iterator {
   public:
    using value_type = Value;                // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    Iterator() = default;
    Iterator(const PersistentMap* map, const Node* node) : map_(map), node_(node) {}

    const Value& operator*() const { return node_->value; }
    const Value* operator->() const { return &node_->value; }
    Iterator& operator++() { return *this = map_->upper_bound(node_->key); }
    Iterator operator++(int) { return std::exchange(*this, map_->upper_bound(node_->key)); }
    bool operator==(const Iterator& other) const { return node_ == other.node_; }

   private:
    const PersistentMap* map_ = nullptr;
    const Node* node_ = nullptr;
  };

  [[nodiscard]] bool empty() const { return !root_; }
  [[nodiscard]] Iterator begin() const { return {this, outermost(&Node::left)}; }
  [[nodiscard]] Iterator end() const { return {}; }
  /// The map is not empty.
  [[nodiscard]] const Value& back() const { return outermost(&Node::right)->value; }

  /// The first value whose key is greater.
  [[nodiscard]] Iterator upper_bound(Key key) const {
    const Node* found = nullptr;
    for (const Node* node = root_.get(); node != nullptr;) {
      const bool is_greater = std::less{}(key, node->key);
      if (is_greater) found = node;
      node = is_greater ? node->left.get() : node->right.get();
    }
    return {this, found};
  }

  [[nodiscard]] const Value* find(Key key) const {
    const Node* node = root_.get();
    while (node != nullptr && node->key != key) node = (std::less{}(key, node->key) ? node->left : node->right).get();
    return node != nullptr ? &node->value : nullptr;
  }

  void assign(Key key, const Value& value) { root_ = with(root_, {key, nullptr, nullptr, value}); }
  void erase(Key key) { root_ = without(root_, key); }

 private:
  struct Node {
    Key key;
    Tree left;
    Tree right;
    Value value;

    [[nodiscard]] bool outranks(const Node& other) const { return absl::HashOf(key) > absl::HashOf(other.key); }
    [[nodiscard]] Tree above(Tree lower, Tree higher) const {
      return std::make_shared<const Node>(Node{key, std::move(lower), std::move(higher), value});
    }
  };

  [[nodiscard]] const Node* outermost(Tree Node::* side) const {
    const Node* node = root_.get();
    while (node != nullptr && node->*side) node = (node->*side).get();
    return node;
  }

  static Tree with(const Tree& tree, const Node& added) {
    if (!tree) return added.above(nullptr, nullptr);
    if (added.key == tree->key) return added.above(tree->left, tree->right);
    if (std::less{}(added.key, tree->key)) {
      const Tree left = with(tree->left, added);
      return left->outranks(*tree) ? left->above(left->left, tree->above(left->right, tree->right))
                                   : tree->above(left, tree->right);
    }
    const Tree right = with(tree->right, added);
    return right->outranks(*tree) ? right->above(tree->above(tree->left, right->left), right->right)
                                  : tree->above(tree->left, right);
  }

  static Tree without(const Tree& tree, Key key) {
    if (!tree) return nullptr;
    if (key == tree->key) return joined(tree->left, tree->right);
    return std::less{}(key, tree->key) ? tree->above(without(tree->left, key), tree->right)
                                       : tree->above(tree->left, without(tree->right, key));
  }

  /// All keys of `lower` are less than those of `higher`.
  static Tree joined(const Tree& lower, const Tree& higher) {
    if (!lower || !higher) return lower ? lower : higher;
    return lower->outranks(*higher) ? lower->above(lower->left, joined(lower->right, higher))
                                    : higher->above(joined(lower, higher->left), higher->right);
  }

  Tree root_;
};

}  // namespace regprof
