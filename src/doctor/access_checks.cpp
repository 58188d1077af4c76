// Permissions and limits.

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text/quantity.h"
#include "base/text/text.h"
#include "capture/events/kernel_access.h"
#include "capture/rings/ring_set.h"
#include "capture/target/procfs.h"
#include "doctor/checks.h"
#include "doctor/test_process.h"

namespace regprof::doctor {

Finding check_perf_events() {
  try {
    (void)probe_kernel();
  } catch (const Error& error) {
    return {Status::failed, error.what(), error.remedy()};
  }
  const Restrictions restrictions = Restrictions::of_this_process();
  return {.result = fmt::format("open {} privilege, with kernel.perf_event_paranoid at {}",
                                restrictions.is_privileged ? "with" : "without", restrictions.paranoid),
          .facts = {{"paranoid", restrictions.paranoid}}};
}

Finding check_kernel_samples() {
  perf_event_attr attr = software_event(PERF_COUNT_SW_CPU_CLOCK);
  attr.exclude_kernel = 0;
  if (!cpu_for(attr)) throw refusal(errno, "the kernel", attr);
  return {.result = "the kernel's code can be sampled"};
}

Finding check_kernel_names() {
  const FileDescriptor file = open_regular_file("/proc/kallsyms");
  // The list can begin with a few hundred per-CPU offsets, and reading all of it is slow.
  std::string text(4096, '\0');
  bool has_lines = false;
  for (int page = 0; file && page < 16; ++page) {
    const ssize_t size = read(file.get(), text.data(), text.size());
    if (size <= 0) break;
    has_lines = true;
    for (std::string_view line : lines_of(std::string_view(text).substr(0, static_cast<std::size_t>(size)))) {
      const std::string_view address = take_word(line);
      if (address.size() >= 8 && parse_hex(address).value_or(0) != 0)
        return {.result = "/proc/kallsyms shows addresses"};
    }
  }
  if (!has_lines) {
    throw Error("/proc/kallsyms cannot be read, so kernel frames have no names",
                "Record outside the container, on a kernel with CONFIG_KALLSYMS.");
  }
  throw Error("/proc/kallsyms hides its addresses, so kernel frames have no names",
              Restrictions::of_this_process().is_privileged
                  ? "Give regprof CAP_SYSLOG, and allow it with `sudo sysctl kernel.kptr_restrict=1`."
                  : "Run regprof with sudo, or `sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`.");
}

Finding check_whole_cpus() {
  const Restrictions restrictions = Restrictions::of_this_process();
  if (!restrictions.is_privileged && restrictions.paranoid > 0) {
    throw explain_refusal(EACCES, "with -a or -G", software_event(PERF_COUNT_SW_CPU_CLOCK), {}, restrictions);
  }
  return {Status::untestable, "the doctor watches only its own children; the settings permit -a and -G"};
}

Finding check_ring_memory() {
  bool is_small = false;
  Diagnostics diagnostics([&](Diagnostics::Kind, std::string_view) { is_small = true; });
  const std::vector<CpuRings> rings = map_rings({}, false, diagnostics);
  const std::size_t bytes = typical_ring_bytes(rings, {});
  Finding finding{
      .result = fmt::format("{} a CPU can be locked, on {}", format_size(bytes), format_count(rings.size(), "CPU")),
      .facts = {{"bytes", static_cast<std::int64_t>(bytes)}}};
  if (!is_small) return finding;
  finding.status = Status::unavailable;
  finding.result = fmt::format("only {}, so deep stacks are cut and samples may be lost", finding.result);
  finding.remedy = "Raise `ulimit -l` or the sysctl kernel.perf_event_mlock_kb.";
  return finding;
}

Finding check_sample_rate() {
  const std::optional<std::int64_t> rate = kernel_setting("perf_event_max_sample_rate");
  if (!rate) return {Status::untestable, "kernel.perf_event_max_sample_rate cannot be read"};
  Finding finding{.result = fmt::format("up to {} Hz", format_count(static_cast<std::uint64_t>(*rate))),
                  .facts = {{"hz", *rate}}};
  if (*rate >= 1000) return finding;
  finding.status = Status::unavailable;
  finding.result += ", which is below the default rate";
  finding.remedy = "Raise it with `sudo sysctl kernel.perf_event_max_sample_rate=10000`.";
  return finding;
}

Finding check_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const std::uint64_t most = std::min<std::uint64_t>(limit.rlim_max, INT32_MAX);
  // A thread needs a sampling and a tracking event on each CPU, and the rings take as many as one more thread.
  const std::uint64_t threads = std::max<std::uint64_t>(most / (2 * online_cpus().size()), 1) - 1;
  Finding finding{.result = fmt::format("up to {}, which lets -p attach to about {}", format_count(most),
                                        format_count(threads, "thread")),
                  .facts = {{"limit", static_cast<std::int64_t>(most)}}};
  if (threads >= 32) return finding;
  finding.status = Status::unavailable;
  finding.remedy = "Raise the hard limit with `ulimit -Hn`, or in /etc/security/limits.conf.";
  return finding;
}

Finding check_ptrace() {
  const TestProcess child(planted_program(kernel_abi()), -1);
  if (ptrace(PTRACE_SEIZE, child.pid(), nullptr, nullptr) != 0) {
    throw Error(fmt::format("a child cannot be traced ({}), which --call needs", errno_text(errno)),
                "Run regprof with sudo and outside any debugger, or give its container `--cap-add SYS_PTRACE`.");
  }
  const bool is_confined = kernel_setting("yama/ptrace_scope").value_or(0) > 0 && geteuid() != 0;
  return {.result = fmt::format("a child can be traced, as --call needs{}",
                                is_confined ? "; with -p, kernel.yama.ptrace_scope asks for sudo" : "")};
}

}  // namespace regprof::doctor
