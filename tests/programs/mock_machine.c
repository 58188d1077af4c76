// A library to preload into regprof, which then sees another machine. The environment says which:
//
//   MOCK_RELEASE, MOCK_VERSION  What `uname -r` and `uname -v` print.
//   MOCK_PMUS                   A folder that stands for /sys/bus/event_source/devices. CPU 0 then has the core PMU of
//                               type 4 and the others that of type 10. cpu-clock serves their events, and page-faults
//                               serves "instructions". Load latency needs its auxiliary leader, as on Intel's CPUs.
//   MOCK_NO_PMU_IN_CONFIG       A generic event cannot name its PMU, as on arm64 before Linux 6.6.
//   MOCK_NO_INHERITED_READS     An inherited event cannot sample counters, as before Linux 6.12.
//   MOCK_NO_GROUPS              No two events fit in a group.
//   MOCK_SLOW_CLOCK             CLOCK_MONOTONIC is far behind the clock that stamps the kernel's records.

#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum { BIG_PMU = 4, LITTLE_PMU = 10, LOAD_LATENCY = 0x01cd, LOAD_LATENCY_AUXILIARY = 0x8203 };

/// The recorded program is to run on the real machine.
__attribute__((constructor)) static void spare_children(void) { unsetenv("LD_PRELOAD"); }

int uname(struct utsname* system) {
  const int status = REAL(uname)(system);
  if (getenv("MOCK_RELEASE")) snprintf(system->release, sizeof system->release, "%s", getenv("MOCK_RELEASE"));
  if (getenv("MOCK_VERSION")) snprintf(system->version, sizeof system->version, "%s", getenv("MOCK_VERSION"));
  return status;
}

/// AddressSanitizer's allocator reads the clock, also when dlsym frees something, so that read must not call dlsym.
static int (*real_clock_gettime)(clockid_t, struct timespec*);
__attribute__((constructor)) static void find_clock(void) { real_clock_gettime = REAL(clock_gettime); }

int clock_gettime(clockid_t clock, struct timespec* time) {
  static time_t lag;
  if (!real_clock_gettime) {
    *time = (struct timespec){0};
    return 0;
  }
  const int status = real_clock_gettime(clock, time);
  if (clock != CLOCK_MONOTONIC || !getenv("MOCK_SLOW_CLOCK")) return status;
  if (lag == 0) lag = time->tv_sec / 2;
  time->tv_sec -= lag;
  return status;
}

static const char* redirected(const char* path, char* buffer) {
  static const char pmus[] = "/sys/bus/event_source/devices";
  if (!getenv("MOCK_PMUS") || strncmp(path, pmus, strlen(pmus)) != 0) return path;
  snprintf(buffer, PATH_MAX, "%s%s", getenv("MOCK_PMUS"), path + strlen(pmus));
  return buffer;
}

DIR* opendir(const char* path) {
  char buffer[PATH_MAX];
  return REAL(opendir)(redirected(path, buffer));
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = va_arg(rest, int);
  va_end(rest);
  char buffer[PATH_MAX];
  return REAL(open)(redirected(path, buffer), flags, mode);
}

int open64(const char* path, int flags, ...) __attribute__((alias("open")));

/// Turns an event of a core PMU into a software event. Returns the errno value if that PMU would refuse it.
static int serve_by_software(struct perf_event_attr* attr, int cpu, int is_led_by_auxiliary) {
  const int is_generic = attr->type == PERF_TYPE_HARDWARE;
  if (!is_generic && attr->type != BIG_PMU && attr->type != LITTLE_PMU) return 0;
  const unsigned pmu = is_generic ? (unsigned)(attr->config >> 32) : attr->type;
  const unsigned code = (unsigned)attr->config;
  if (is_generic && pmu != 0 && getenv("MOCK_NO_PMU_IN_CONFIG")) return ENOENT;
  if (pmu != 0 && cpu >= 0 && (pmu == BIG_PMU) != (cpu == 0)) return ENOENT;
  if (is_generic && code == PERF_COUNT_HW_REF_CPU_CYCLES && cpu > 0) return ENOENT;
  if (attr->precise_ip != 0 && attr->sample_period == 0) return EINVAL;
  const int samples_loads = pmu == BIG_PMU && code == LOAD_LATENCY && (attr->sample_type & PERF_SAMPLE_DATA_SRC);
  if (samples_loads && !is_led_by_auxiliary) return ENODATA;
  attr->type = PERF_TYPE_SOFTWARE;
  attr->config = is_generic && code == PERF_COUNT_HW_INSTRUCTIONS ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_CPU_CLOCK;
  attr->precise_ip = 0;
  return 0;
}

long syscall(long number, ...) {
  static int last_auxiliary = -2;
  long word[6];
  va_list rest;
  va_start(rest, number);
  for (int index = 0; index < 6; ++index) word[index] = va_arg(rest, long);
  va_end(rest);
  if (number != SYS_perf_event_open) return REAL(syscall)(number, word[0], word[1], word[2], word[3], word[4], word[5]);

  struct perf_event_attr attr = *(const struct perf_event_attr*)word[0];
  const int leader = (int)word[3];
  const int is_auxiliary = attr.type == BIG_PMU && attr.config == LOAD_LATENCY_AUXILIARY;
  int error = getenv("MOCK_PMUS") ? serve_by_software(&attr, (int)word[2], leader == last_auxiliary) : 0;
  if (getenv("MOCK_NO_INHERITED_READS") && attr.inherit && (attr.sample_type & PERF_SAMPLE_READ)) error = EINVAL;
  if (getenv("MOCK_NO_GROUPS") && leader >= 0) error = EINVAL;
  if (error != 0) {
    errno = error;
    return -1;
  }
  const long descriptor = REAL(syscall)(number, &attr, word[1], word[2], word[3], word[4]);
  if (leader < 0) last_auxiliary = is_auxiliary ? (int)descriptor : -2;
  return descriptor;
}
