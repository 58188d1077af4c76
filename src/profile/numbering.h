#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "profile/next_id.h"

namespace regprof {

/// Numbers distinct keys from zero, in the order in which they are first seen.
template <class Key>
class Numbering {
 public:
  std::uint32_t operator()(const Key& key) {
    const auto [entry, is_new] = numbers_.try_emplace(key, next_id(keys_));
    if (is_new) keys_.push_back(key);
    return entry->second;
  }

  [[nodiscard]] bool contains(const Key& key) const { return numbers_.contains(key); }
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }

 private:
  absl::flat_hash_map<Key, std::uint32_t> numbers_;
  std::vector<Key> keys_;
};

}  // namespace regprof
