#include "query/label_filter.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "query/names.h"

namespace regprof {
namespace {

/// Bounds memory, as a label can have another value in every sample.
constexpr std::size_t kMostRememberedTexts = 1000;
constexpr std::size_t kMostQuotedTexts = 8;
constexpr std::size_t kMostQuotedBytes = 80;

void remember_text(std::string_view text, std::set<std::string, std::less<>>& texts) {
  if (texts.size() < kMostRememberedTexts && !texts.contains(text)) texts.emplace(text);
}

std::string quoted_label_text(std::string_view text) {
  return fmt::format("'{}{}'", printable(text.substr(0, kMostQuotedBytes)), text.size() > kMostQuotedBytes ? "…" : "");
}

/// All of a few texts. Of many, those that `typed` could be a slip for, or else the first.
std::string list_label_texts(std::string_view typed, std::span<const std::string_view> texts) {
  std::vector<std::string_view> shown;
  if (texts.size() > kMostQuotedTexts) shown = nearest_names(typed, texts);
  if (shown.empty())
    std::ranges::copy(texts.first(std::min(texts.size(), kMostQuotedTexts)), std::back_inserter(shown));
  std::string list;
  for (const std::string_view text : shown) list += (list.empty() ? "" : ", ") + quoted_label_text(text);
  return shown.size() < texts.size() ? list + " and others" : list;
}

}  // namespace

UsageError missing_label_error(std::string_view key, std::span<const std::string_view> known_keys) {
  return UsageError(fmt::format("no sample has the label {}", quoted_label_text(key)),
                    known_keys.empty()
                        ? "They have no labels at all; `regprof record --label KEY=VALUE` gives them one."
                        : fmt::format("Their labels are {}.", list_label_texts(key, known_keys)));
}

LabelFilter::LabelFilter(const LabelPatterns& patterns) {
  for (const auto& [name, texts] : patterns) {
    Key& key = keys_.emplace_back(Key{.name = name});
    for (const std::string& text : texts) key.patterns.push_back({text});
  }
}

bool LabelFilter::Key::accepts(std::string_view value) {
  was_seen = true;
  bool is_accepted = false;
  bool have_all_matched = true;
  for (Pattern& pattern : patterns) {
    const bool matches = wildcard_matches(pattern.text, value);
    is_accepted |= matches;
    pattern.has_matched |= matches;
    have_all_matched &= pattern.has_matched;
  }
  if (!have_all_matched) remember_text(value, other_values);
  return is_accepted;
}

bool LabelFilter::accepts(Labels labels) {
  has_samples_ = true;
  bool is_accepted = true;
  for (Key& key : keys_) {
    const std::optional<std::string_view> value = find_label(labels, key.name);
    is_accepted &= value && key.accepts(*value);
    if (key.was_seen) continue;
    for (const Label& label : labels) remember_text(label.key, other_keys_);
  }
  return is_accepted;
}

void LabelFilter::finish(Diagnostics& diagnostics) const {
  if (!has_samples_) return;
  for (const Key& key : keys_) {
    if (!key.was_seen)
      throw missing_label_error(key.name, std::vector<std::string_view>(other_keys_.begin(), other_keys_.end()));
    const std::vector<std::string_view> values(key.other_values.begin(), key.other_values.end());
    for (const Pattern& pattern : key.patterns) {
      if (pattern.has_matched) continue;
      diagnostics.warn(fmt::format("no sample's label {0} is {1}; it has the values {2}", quoted_label_text(key.name),
                                   quoted_label_text(pattern.text), list_label_texts(pattern.text, values)));
    }
  }
}

}  // namespace regprof
