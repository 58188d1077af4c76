#include "capture/session/session_checks.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/file.h"
#include "base/text/dates.h"
#include "base/text/text.h"
#include "base/version.h"
#include "capture/heap/heap_events.h"
#include "capture/target/procfs.h"
#include "model/usdt.h"
#include "regprof/error.h"
#include "variables/variable_spec.h"

namespace regprof {
namespace {

void require_that(bool condition, const std::string& cause, const std::string& remedy) {
  if (!condition) throw UsageError(cause, remedy);
}

void check_heap_options(CaptureOptions& options) {
  require_that(*options.heap_bytes != 0 && *options.heap_bytes <= kMostHeapBytes, "--heap takes a size from 1 to 1T",
               "Write --heap=64K for more samples than usual, or --heap=1 for every allocation.");
  require_that(!options.target.is_cpu_wide() && options.target.tids.empty() && options.cpus.empty(),
               "a heap belongs to a whole process, so --heap does not go with -a, -G, -t or -C",
               "Give a command, or name processes with -p.");
  require_that(options.call_graph == CallGraph::dwarf, "--heap takes its stacks as `--call-graph dwarf` does",
               "Drop --call-graph.");
  if (!records_only_heap(options)) return;
  require_that(!options.frequency_hz && !options.period, "-F and -c do not set the rate of --heap",
               "Write --heap=BYTES, or add `-e cpu-clock` to sample the CPU as well.");
  // These two serve only the kernel's samples.
  options.makes_cgroup = false;
  if (!options.reads_variables()) options.kind = CaptureKind::perf;
}

std::string cpu_model() {
  // The first CPU's part is enough, and reading it all wakes every CPU for its frequency.
  std::string text(4096, '\0');
  const FileDescriptor file = open_regular_file("/proc/cpuinfo");
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(read(file.get(), text.data(), text.size()), 0)));
  for (const std::string_view line : lines_of(text)) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return {};
}

}  // namespace

CaptureOptions checked_options(CaptureOptions options) {
  Target& target = options.target;
  // As in perf, CPUs alone mean whatever runs on them.
  if (!target.is_attached() && target.command.empty() && !options.cpus.empty()) target.all_processes = true;
  require_that(target.is_attached() || !target.command.empty(), "there is nothing to record",
               "Give a command after --, or a target with -p, -t, -G or -a.");
  require_that(!target.is_cpu_wide() || (target.pids.empty() && target.tids.empty()),
               "-p and -t cannot be combined with -a or -G", "Choose one kind of target.");
  require_that(!target.subprocesses || target.tids.empty() || !target.pids.empty(),
               "--subprocesses goes with processes, and -t names threads", "Name the process with -p.");
  require_that(options.user.empty() || !target.command.empty(), "--user needs a command to run",
               "Give the command after --.");
  require_that(!options.frequency_hz || !options.period, "-F and -c both set the rate", "Give only one of them.");
  require_that(options.frequency_hz != 0U && options.period != 0U, "the rate cannot be zero",
               "Give -F a number of samples a second, or -c a number of events for each sample.");
  require_that(options.period.value_or(0) <= INT64_MAX, "the period is too large", "Give -c a number below 2^63.");
  require_that(!options.duration || options.duration->count() > 0, "the duration cannot be zero",
               "Give --duration a time such as 10s.");
  require_that(!options.keep_stacks || options.call_graph == CallGraph::dwarf,
               "--keep-stacks needs the stack bytes of `--call-graph dwarf`", "Drop one of the two.");

  if (options.returns) {
    const auto is_function = [](const std::string& typed) { return !UsdtName::parse(typed); };
    require_that(std::ranges::any_of(options.calls, is_function), "--returns needs a function whose calls to time",
                 "Name one with --call. A USDT probe has no return.");
    require_that(options.period.value_or(1) == 1 && options.cpus.empty(),
                 "--returns must see every call, and -c and -C leave some out",
                 "Leave those out. -F sets the rate of other events.");
  }
  if (options.heap_bytes) check_heap_options(options);

  std::ignore = parse_variables(options.variables);
  require_that(options.variables.empty() || options.call_graph == CallGraph::dwarf,
               "--var needs the registers and stack bytes of `--call-graph dwarf`", "Drop one of the two.");

  const std::vector<int> online = options.cpus.empty() ? std::vector<int>{} : online_cpus();
  for (const int cpu : options.cpus) {
    require_that(std::ranges::binary_search(online, cpu), fmt::format("CPU {} is not online", cpu),
                 "Give -C numbers from /sys/devices/system/cpu/online.");
  }
  return options;
}

ClockReference read_clocks() {
  // A reading that was interrupted is off by the length of that, so the quickest of a few counts.
  ClockReference best{.clock_id = CLOCK_MONOTONIC};
  std::uint64_t shortest_ns = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::uint64_t before_ns = kernel_time_ns();
    const std::uint64_t date_ns = date_now_ns();
    const std::uint64_t taken_ns = kernel_time_ns() - before_ns;
    if (taken_ns >= shortest_ns) continue;
    shortest_ns = taken_ns;
    best.time_ns = before_ns + taken_ns / 2;
    best.date_ns = date_ns;
  }
  return best;
}

RecordingInfo describe_machine() {
  utsname system{};
  uname(&system);
  return {.machine = system.machine,
          .hostname = system.nodename,
          .kernel_release = system.release,
          .recorder_version = fmt::format("regprof {}", version()),
          .cpu_description = cpu_model(),
          .cpu_count = static_cast<std::uint32_t>(online_cpus().size()),
          .clock = read_clocks()};
}

}  // namespace regprof
