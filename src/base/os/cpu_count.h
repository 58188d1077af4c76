#pragma once

namespace regprof {

/// How many CPUs this process may run on. At least one.
[[nodiscard]] unsigned usable_cpu_count();

}  // namespace regprof
