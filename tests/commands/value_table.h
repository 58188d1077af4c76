#pragma once

#include <map>

#include "support/subprocess.h"

namespace regprof::test {

/// What `regprof values --json` says.
struct ValueTable {
  std::uint64_t samples = 0;
  std::uint64_t calls = 0;
  std::uint64_t lost = 0;
  /// By value and by caller.
  std::map<std::uint64_t, std::map<std::string, std::uint64_t>> counts;
  std::map<std::uint64_t, std::string> texts;

  [[nodiscard]] std::uint64_t count(std::uint64_t value) const;
  /// The values that one caller passed, with their counts.
  [[nodiscard]] std::map<std::uint64_t, std::uint64_t> from(const std::string& caller) const;
};

ValueTable values_of(const std::string& recording, const std::string& expression, const Arguments& more = {});

}  // namespace regprof::test
