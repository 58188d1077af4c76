#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace regprof {

/// A key and a text that say something of a sample, such as the service or the query that it belongs to.
struct Label {
  std::string_view key;
  std::string_view value;

  bool operator==(const Label&) const = default;
};

/// One --var of a recording.
struct RecordedVariable {
  std::string key;
  std::string expression;
  /// Empty without `in`.
  std::string function;
};

/// Sorted by key, and each key once. A value that is not known is left out.
using Labels = std::span<const Label>;

[[nodiscard]] inline std::optional<std::string_view> find_label(Labels labels, std::string_view key) {
  const auto label = std::ranges::find(labels, key, &Label::key);
  return label != labels.end() ? std::optional(label->value) : std::nullopt;
}

}  // namespace regprof
