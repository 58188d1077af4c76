#pragma once

#include "cli/command.h"

namespace regprof {

/// One for each CPU, up to the number that one thread's naming or writing can keep up with.
[[nodiscard]] unsigned default_jobs();

/// `--jobs`
[[nodiscard]] Option jobs_option(unsigned& jobs);

}  // namespace regprof
