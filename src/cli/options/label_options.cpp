#include "cli/options/label_options.h"

#include <fmt/format.h>

#include <set>

#include "profile/labels.h"

namespace regprof {

Option label_filter_option(LabelPatterns& labels) {
  const auto add = [&labels](const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError(fmt::format("'{}' is not KEY=VALUE", text),
                       "Write it like service=api, or like 'service=*' for any value.");
    }
    labels[text.substr(0, equals)].push_back(text.substr(equals + 1));
  };
  return {"--label", "KEY=VALUE", "Only samples with this label; * and ? are wildcards in the value", add, Arity::many};
}

Option new_label_option(std::string help, std::map<std::string, std::string>& labels) {
  const auto add = [&labels](const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw UsageError(fmt::format("'{}' is not KEY=VALUE", text), "Write it like service=api.");
    labels[text.substr(0, equals)] = text.substr(equals + 1);
  };
  return {"--label", "KEY=VALUE", std::move(help), add, Arity::many};
}

Option by_label_option(std::string usual, std::string help, std::string& key) {
  const auto choose = [&key](const std::string& word) {
    constexpr std::string_view kPrefix = "label:";
    if (word == kPrefix) throw UsageError("'label:' lacks its key", "Write it like label:service.");
    key = word.starts_with(kPrefix) ? word.substr(kPrefix.size()) : "";
  };
  return {"--by", "WHAT", std::move(help), choose, Arity::one, {std::move(usual), "label:KEY"}};
}

void require_label_key(std::span<const Profile* const> profiles, std::string_view key) {
  std::set<std::string_view> keys;
  bool has_samples = false;
  for (const Profile* profile : profiles) {
    has_samples |= profile->counts.samples != 0;
    for (const std::string_view known : label_keys(*profile)) keys.insert(known);
  }
  if (has_samples && !keys.contains(key)) throw missing_label_error(key, std::vector(keys.begin(), keys.end()));
}

}  // namespace regprof
