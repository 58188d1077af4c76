#pragma once

#include <absl/container/flat_hash_set.h>

#include <memory_resource>
#include <string_view>

namespace regprof {

/// Keeps one copy of each name for as long as it lives.
class NamePool {
 public:
  /// Cut to limits::kNameBytes.
  [[nodiscard]] std::string_view intern(std::string_view text);
  /// What to show for a symbol: demangled, and without a clone's suffix.
  [[nodiscard]] std::string_view function_name(std::string_view symbol);

 private:
  std::pmr::monotonic_buffer_resource memory_;
  absl::flat_hash_set<std::string_view> names_;
};

}  // namespace regprof
