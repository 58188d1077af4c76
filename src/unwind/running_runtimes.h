#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "model/address_space.h"

namespace regprof {

/// Remembers which runtimes run in which process, since a runtime looks through all the modules to find out.
template <class Runtime>
class RunningRuntimes {
 public:
  /// `all` outlives this object.
  explicit RunningRuntimes(std::span<const Runtime* const> all) : all_(all) {}

  /// In their order of precedence. Valid until the next call.
  [[nodiscard]] std::span<const Runtime* const> in(const AddressSpace& space) {
    if (const auto known = by_version_.find(space.modules_version()); known != by_version_.end()) return known->second;
    // Nothing says when an address space is gone.
    constexpr std::size_t kMostSpaces = 1024;
    if (by_version_.size() == kMostSpaces) by_version_.clear();
    std::vector<const Runtime*>& running = by_version_[space.modules_version()];
    for (const Runtime* runtime : all_) {
      if (runtime->runs_in(space)) running.push_back(runtime);
    }
    return running;
  }

 private:
  std::span<const Runtime* const> all_;
  absl::flat_hash_map<std::uint64_t, std::vector<const Runtime*>> by_version_;
};

}  // namespace regprof
