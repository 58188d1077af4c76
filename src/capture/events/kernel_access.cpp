#include "capture/events/kernel_access.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "base/text/text.h"
#include "capture/events/kernel_bugs.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

struct Reason {
  std::string cause;
  std::string remedy;
};

Reason paranoid_reason(std::int64_t level, std::string_view forbidden, int needed) {
  return {fmt::format("kernel.perf_event_paranoid is {}, which forbids {} to ordinary users", level, forbidden),
          fmt::format("Run regprof with sudo, or allow it with `sudo sysctl kernel.perf_event_paranoid={}`.", needed)};
}

Reason seccomp_reason() {
  return {"a seccomp filter forbids perf_event_open, as Docker's default profile does",
          "Start the container with `--cap-add PERFMON` or `--security-opt seccomp=unconfined`, or record from the "
          "host with `sudo regprof record -p PID`."};
}

Reason permission_reason(int error, const perf_event_attr& attr, Subject subject, const Restrictions& restrictions) {
  if (error == EPERM && restrictions.is_locked_down && (attr.sample_type & PERF_SAMPLE_REGS_INTR) != 0) {
    return {"kernel lockdown forbids the interrupt's registers",
            "Record without --intr-regs, or boot without `lockdown=confidentiality`."};
  }
  if (error == EPERM && restrictions.has_seccomp_filter) return seccomp_reason();
  const std::int64_t level = restrictions.paranoid;
  if (!restrictions.is_privileged) {
    if (subject.is_cpu_wide() && level > 0) return paranoid_reason(level, "recording whole CPUs and cgroups", 0);
    if (!attr.exclude_kernel && level > 1) return paranoid_reason(level, "sampling the kernel", 1);
    if (level > 2) return paranoid_reason(level, "all profiling", 2);
    if (attr.type == PERF_TYPE_TRACEPOINT && level > -1) return paranoid_reason(level, "tracepoint data", -1);
    if (subject.id > 0 && !subject.is_cgroup) {
      return {fmt::format("task {} is another user's, or has made itself undumpable", subject.id),
              "Run regprof with sudo."};
    }
  }
  if (error == EACCES && level > 2 && restrictions.is_privileged && geteuid() != 0) {
    return {
        fmt::format("kernel.perf_event_paranoid is {}, at which Debian's kernel does not accept CAP_PERFMON", level),
        "Add CAP_SYS_ADMIN, or run `sudo sysctl kernel.perf_event_paranoid=2`."};
  }
  if (restrictions.has_seccomp_filter) return seccomp_reason();
  return {fmt::format("{}, probably by a security module such as SELinux or AppArmor", errno_text(error)),
          "Look for the denial in the audit log or in `dmesg`, or run regprof with sudo."};
}

Reason unsupported_reason(int error, const perf_event_attr& attr, Subject subject) {
  if ((attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0) {
    return {"this CPU gives no branch records of that kind for it", "Record without -b and -j."};
  }
  if (subject.is_cgroup && attr.type == PERF_TYPE_SOFTWARE) {
    return {"perf events do not follow that cgroup",
            "Name one in the version 2 hierarchy, or in version 1's perf_event hierarchy if that is mounted."};
  }
  return {fmt::format("this CPU or kernel cannot sample it ({}); most virtual machines have no counters",
                      errno_text(error)),
          "Use `-e cpu-clock`, or see what opens here with `regprof doctor`."};
}

Reason reason_for(int error, const perf_event_attr& attr, Subject subject, const Restrictions& restrictions) {
  rlimit descriptors{};
  switch (error) {
    case EACCES:
    case EPERM: return permission_reason(error, attr, subject, restrictions);
    case ENOSYS:
      if (restrictions.has_seccomp_filter) return seccomp_reason();
      return {"this kernel or sandbox has no perf events", "Use a kernel that was built with CONFIG_PERF_EVENTS."};
    case EMFILE:
      getrlimit(RLIMIT_NOFILE, &descriptors);
      return {fmt::format("each thread needs descriptors for each CPU, and the limit is {}", descriptors.rlim_cur),
              "Raise it with `ulimit -Hn`, name fewer threads with -t, or record their cgroup with -G."};
    case ESRCH: return {"the target has ended", "Attach to a task that is still running."};
    case ENOSPC:
    case EBUSY: return {"the counters or debug registers are all in use", "Ask for fewer, or end their other user."};
    case ENOENT:
    case ENODEV:
    case EINVAL:
    case EOPNOTSUPP: return unsupported_reason(error, attr, subject);
    default: return {errno_text(error), "See what opens here with `regprof doctor`."};
  }
}

bool opens_on_self(const perf_event_attr& attr) { return static_cast<bool>(open_perf_event(attr, {.id = 0}, -1)); }

}  // namespace

FileDescriptor open_perf_event(const perf_event_attr& attr, Subject subject, int cpu, int group_leader) {
  // The kernel writes to the attr when it objects to its size.
  perf_event_attr copy = attr;
  copy.size = sizeof copy;
  const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (subject.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
  return FileDescriptor(static_cast<int>(syscall(SYS_perf_event_open, &copy, subject.id, cpu, group_leader, flags)));
}

perf_event_attr software_event(std::uint64_t config) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = config;
  attr.sample_period = 1;
  attr.disabled = 1;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

KernelAbilities probe_kernel() {
  const perf_event_attr plain = software_event(PERF_COUNT_SW_DUMMY);
  if (!opens_on_self(plain)) {
    const int error = errno;
    throw explain_refusal(error, {}, plain, {.id = 0});
  }
  perf_event_attr in_kernel = plain;
  in_kernel.exclude_kernel = 0;
  perf_event_attr with_symbols = plain;
  with_symbols.ksymbol = 1;
  perf_event_attr with_build_ids = plain;
  ask_for_build_ids(with_build_ids);
  perf_event_attr with_losses = plain;
  with_losses.read_format = PERF_FORMAT_LOST;
  perf_event_attr with_inherited_reads = plain;
  with_inherited_reads.inherit = 1;
  with_inherited_reads.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
  return {.samples_kernel_code = opens_on_self(in_kernel),
          .maps_with_build_ids = !build_id_flag_leaks(KernelVersion::running()) && opens_on_self(with_build_ids),
          .reports_kernel_symbols = opens_on_self(with_symbols),
          .counts_losses = opens_on_self(with_losses),
          .inherits_counter_reads = opens_on_self(with_inherited_reads)};
}

Restrictions Restrictions::of_this_process() {
  const std::uint64_t capabilities = parse_hex(status_field("self", "CapEff")).value_or(0);
  constexpr std::uint64_t kEnough = std::uint64_t{1} << CAP_SYS_ADMIN | std::uint64_t{1} << CAP_PERFMON;
  const bool maps_all_users = read_file("/proc/self/uid_map").value_or("4294967295\n").ends_with("4294967295\n");
  const std::string lockdown = read_file("/sys/kernel/security/lockdown").value_or("");
  return {.paranoid = kernel_setting("perf_event_paranoid").value_or(2),
          .is_privileged = (capabilities & kEnough) != 0 && maps_all_users,
          .has_seccomp_filter = prctl(PR_GET_SECCOMP) > 0,
          .is_locked_down = lockdown.find("[confidentiality]") != std::string::npos};
}

Error explain_refusal(int error, std::string_view event, const perf_event_attr& attr, Subject subject,
                      const Restrictions& restrictions) {
  Reason reason = reason_for(error, attr, subject, restrictions);
  return Error(fmt::format("cannot record{}{}: {}", event.empty() ? "" : " ", event, reason.cause),
               std::move(reason.remedy));
}

}  // namespace regprof
