// Sorted by their reversed text, the paths that end alike are neighbours. So a path needs one folder more than it
// shares with the path before it or the one after it.

#include "query/names/file_labels.h"

#include <algorithm>
#include <filesystem>

namespace regprof {

std::vector<std::string> file_labels(std::span<const std::string> paths) {
  std::vector<std::string> labels;
  labels.reserve(paths.size());
  for (const std::string& path : paths) {
    // The leading slash makes a relative path's first folder end like any other.
    std::string& reversed = labels.emplace_back('/' + std::filesystem::path(path).lexically_normal().string());
    std::ranges::reverse(reversed);
  }
  std::vector<std::string> sorted = labels;
  std::ranges::sort(sorted);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());

  for (std::string& label : labels) {
    const auto shared_with = [&](const std::string& other) {
      return static_cast<std::size_t>(std::ranges::mismatch(label, other).in1 - label.begin());
    };
    const auto own = std::ranges::lower_bound(sorted, label);
    const std::size_t shared =
        std::max(own == sorted.begin() ? 0 : shared_with(own[-1]), own + 1 == sorted.end() ? 0 : shared_with(own[1]));
    label.resize(std::min(label.find('/', shared), label.size() - 1));
    std::ranges::reverse(label);
  }
  return labels;
}

}  // namespace regprof
