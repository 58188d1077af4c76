#include "cli/options/jobs_option.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/os/cpu_count.h"
#include "regprof/error.h"

namespace regprof {

unsigned default_jobs() { return std::min(usable_cpu_count(), 8U); }

Option jobs_option(unsigned& jobs) {
  const auto apply = [&jobs](const std::string& text) {
    constexpr unsigned kMostJobs = 256;
    if (!absl::SimpleAtoi(text, &jobs) || jobs == 0 || jobs > kMostJobs)
      throw UsageError(fmt::format("'{}' is not a number of threads", text),
                       fmt::format("Give one from 1 to {}.", kMostJobs));
  };
  return {"--jobs", "N",
          "Unwind on up to N threads, with the same result for any N. The default is one for each CPU, and at most 8.",
          apply};
}

}  // namespace regprof
