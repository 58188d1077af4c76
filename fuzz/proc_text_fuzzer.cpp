// A process chooses the paths in its /proc/PID/maps, and a user types the list of CPUs.

#include <cstdint>
#include <cstdlib>

#include "binary/find/proc_maps.h"
#include "capture/target/procfs.h"
#include "regprof/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (const auto mapping = regprof::parse_maps_line(text); mapping && mapping->path.empty()) std::abort();
  try {
    if (regprof::parse_cpu_list(text).back() >= regprof::kMostCpus) std::abort();
  } catch (const regprof::UsageError&) {
    return 0;
  }
  return 0;
}
