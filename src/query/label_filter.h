#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "model/label.h"
#include "regprof/error.h"

namespace regprof {

/// By key: patterns for its value, with the wildcards `*` and `?`.
using LabelPatterns = std::map<std::string, std::vector<std::string>, std::less<>>;

/// Passes the samples that have every key, each with a value that one of its patterns matches. It notes what the
/// samples had instead, so that it can explain an empty result.
class LabelFilter {
 public:
  explicit LabelFilter(const LabelPatterns& patterns);

  [[nodiscard]] bool accepts(Labels labels);
  /// Call it after the last sample. Throws UsageError for a key that none had, and warns of a value that none had.
  void finish(Diagnostics& diagnostics) const;

 private:
  using Texts = std::set<std::string, std::less<>>;
  struct Pattern {
    std::string text;
    bool has_matched = false;
  };
  struct Key {
    std::string name;
    std::vector<Pattern> patterns;
    /// Some of those that did not match.
    Texts other_values;
    bool was_seen = false;

    bool accepts(std::string_view value);
  };

  std::vector<Key> keys_;
  Texts other_keys_;
  bool has_samples_ = false;
};

/// For a label that no sample has. `known_keys` are those that some have.
[[nodiscard]] UsageError missing_label_error(std::string_view key, std::span<const std::string_view> known_keys);

}  // namespace regprof
