#pragma once

// What this machine can do, found out without regprof: a test that skips on regprof's word would hide regprof's faults.

#include <gtest/gtest.h>

#include <string>

namespace regprof::test {

#ifdef __x86_64__
inline constexpr bool kIsX86Machine = true;
#else
inline constexpr bool kIsX86Machine = false;
#endif

/// For a version such as "5.17".
bool kernel_is_at_least(const char* version);
/// Whether this user and this kernel meet what docs/recording.md asks for the BPF capture.
bool may_capture_by_bpf();
/// A container can deny them even to root.
bool may_make_namespaces();
/// The folder of this process's cgroup in version 2's hierarchy, if perf events follow that, and if a child made there
/// would have no controller or limit. Else empty.
std::string writable_cgroup();
/// False where the vDSO falls back on the system call, as it does for some clock sources.
bool vdso_reads_the_clock();

}  // namespace regprof::test

#define REQUIRE_X86_MACHINE() \
  if (!::regprof::test::kIsX86Machine) GTEST_SKIP() << "needs an x86-64 machine"
#define REQUIRE_BPF() \
  if (!::regprof::test::may_capture_by_bpf()) GTEST_SKIP() << "needs the BPF capture"
#define REQUIRE_NAMESPACES() \
  if (!::regprof::test::may_make_namespaces()) GTEST_SKIP() << "may not make a mount or pid namespace"
#define REQUIRE_KERNEL(version) \
  if (!::regprof::test::kernel_is_at_least(version)) GTEST_SKIP() << "needs Linux " << (version)
