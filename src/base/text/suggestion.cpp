#include "base/text/suggestion.h"

#include <fmt/format.h>

#include "base/text/escape.h"
#include "base/text/text.h"

namespace regprof {

std::optional<std::string> suggest_names(std::string_view typed, std::span<const std::string_view> candidates,
                                         std::string_view which) {
  constexpr std::size_t kMostNames = 5;
  const std::vector<std::string_view> nearest = nearest_names(typed, candidates, kMostNames);
  if (nearest.empty()) return std::nullopt;
  return fmt::format("The nearest names{}{} are: {}.", which.empty() ? "" : " ", which, printable(join(nearest, ", ")));
}

}  // namespace regprof
