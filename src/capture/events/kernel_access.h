#pragma once

// What the kernel lets this process do with perf events, and how to say why not.

#include <string_view>

#include "base/os/file.h"
#include "base/os/perf_event.h"
#include "regprof/error.h"

namespace regprof {

/// Whom an event watches: a thread, a cgroup, or everything.
struct Subject {
  /// A tid, a cgroup's descriptor, or -1.
  int id = -1;
  bool is_cgroup = false;

  [[nodiscard]] bool is_cpu_wide() const { return is_cgroup || id == -1; }
};

/// perf_event_open. On failure errno says why.
[[nodiscard]] FileDescriptor open_perf_event(const perf_event_attr& attr, Subject subject, int cpu,
                                             int group_leader = -1);

/// A disabled software event of user code on CLOCK_MONOTONIC, which anyone who may profile at all may open.
[[nodiscard]] perf_event_attr software_event(std::uint64_t config);

struct KernelAbilities {
  bool samples_kernel_code = false;
  /// Whether mapping records can have build ids without harm to other profilers' records.
  bool maps_with_build_ids = false;
  /// PERF_RECORD_KSYMBOL, from Linux 5.1.
  bool reports_kernel_symbols = false;
  /// PERF_FORMAT_LOST, from Linux 6.0.
  bool counts_losses = false;
  /// PERF_SAMPLE_READ together with `inherit`, from Linux 6.12.
  bool inherits_counter_reads = false;
};

/// Finds out by trying. Throws Error, with the remedy, if no event opens at all.
[[nodiscard]] KernelAbilities probe_kernel();

/// The settings that can make the kernel refuse an event.
struct Restrictions {
  std::int64_t paranoid = 2;
  /// CAP_PERFMON or CAP_SYS_ADMIN, outside any user namespace.
  bool is_privileged = false;
  bool has_seccomp_filter = false;
  /// At the "confidentiality" level.
  bool is_locked_down = false;

  [[nodiscard]] static Restrictions of_this_process();
};

/// Why opening `attr` failed with `error`, and what to do. `event` is its name, or empty if any event would fail.
[[nodiscard]] Error explain_refusal(int error, std::string_view event, const perf_event_attr& attr, Subject subject,
                                    const Restrictions& restrictions = Restrictions::of_this_process());

}  // namespace regprof
