// A process chooses the paths in its /proc/PID/maps, its arguments and its cgroup's name. A user types dates and the
// list of CPUs.

#include <cstdint>
#include <cstdlib>

#include "base/text/dates.h"
#include "binary/find/proc_maps.h"
#include "capture/labels/process_facts.h"
#include "capture/target/procfs.h"
#include "regprof/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (const auto mapping = regprof::parse_maps_line(text); mapping && mapping->path.empty()) std::abort();
  const regprof::ProcessFacts facts{regprof::command_line_in(text), regprof::cgroup_in(text)};
  if (facts.command_line.size() > regprof::kMostCommandLineBytes) std::abort();
  (void)facts.encoded_labels();
  try {
    (void)regprof::format_date(regprof::parse_date(text, 1'800'000'000'000'000'000));
  } catch (const regprof::UsageError&) {  // NOLINT(bugprone-empty-catch): it may still be a list of CPUs.
  }
  try {
    if (regprof::parse_cpu_list(text).back() >= regprof::kMostCpus) std::abort();
  } catch (const regprof::UsageError&) {
    return 0;
  }
  return 0;
}
