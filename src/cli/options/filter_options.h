#pragma once

#include "cli/command.h"
#include "query/sample_filter.h"

namespace regprof {

/// The flags that choose samples, such as `--pid`, `--event` and `--where`. They write into `spec`.
[[nodiscard]] std::vector<Option> filter_options(FilterSpec& spec);

/// "2.5" or "2.5%". Throws UsageError.
[[nodiscard]] double parse_percent(std::string_view text);

}  // namespace regprof
