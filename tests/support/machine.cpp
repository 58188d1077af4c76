#include "support/machine.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <thread>

#include "base/text/text.h"
#include "support/subprocess.h"

namespace regprof::test {

bool kernel_is_at_least(const char* version) {
  utsname system{};
  uname(&system);
  return strverscmp(system.release, version) >= 0;
}

bool may_capture_by_bpf() {
  return geteuid() == 0 && kernel_is_at_least("5.17") && access("/sys/kernel/btf/vmlinux", F_OK) == 0;
}

bool may_make_namespaces() { return run({"unshare", "--mount", "--pid", "--fork", "true"}).status == 0; }

std::string writable_cgroup() {
  constexpr const char* kScript = R"sh(
    mount=$(findmnt -nt cgroup2 -o TARGET | head -1)
    ! grep -q :perf_event: /proc/self/cgroup && cd "$mount/$(sed -n s/^0:://p /proc/self/cgroup)" &&
      grep -qx $$ cgroup.procs && ! grep -qwE 'cpu|io' cgroup.subtree_control &&
      ! cat cpu.max memory.max memory.high | grep -qv ^max && mkdir probe.$$ && rmdir probe.$$ && pwd)sh";
  return std::string(trim(run({"sh", "-c", kScript}).out));
}

bool vdso_reads_the_clock() {
  bool reads = false;
  // A seccomp filter makes the system call fail, for this thread alone.
  std::thread([&] {
    auto rules = std::to_array<sock_filter>({
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    });
    const sock_fprog filter{.len = rules.size(), .filter = rules.data()};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    EXPECT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    timespec now{};
    reads = clock_gettime(CLOCK_MONOTONIC, &now) == 0;
  }).join();
  return reads;
}

}  // namespace regprof::test
