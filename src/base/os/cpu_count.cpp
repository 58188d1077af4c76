#include "base/os/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <thread>

namespace regprof {

unsigned usable_cpu_count() {
  cpu_set_t allowed;
  // The set is too small only on a machine with over a thousand CPUs.
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::max(std::thread::hardware_concurrency(), 1U);
  return static_cast<unsigned>(CPU_COUNT(&allowed));
}

}  // namespace regprof
