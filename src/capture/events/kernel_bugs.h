#pragma once

// Kernel bugs that no experiment may look for, because meeting them harms the machine or other programs. They are
// told by the kernel's version, and where that leaves doubt the kernel is taken to have them.

#include <compare>
#include <string>
#include <string_view>

namespace regprof {

/// The upstream release that a kernel was built from, such as 6.1.27.
struct KernelVersion {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;

  /// `release` is `uname -r`, in which Debian and Ubuntu put 0 for the patch level. They give the real one in
  /// `details`: Debian in `uname -v`, and Ubuntu in /proc/version_signature.
  [[nodiscard]] static KernelVersion parse(std::string_view release, std::string_view details);
  [[nodiscard]] static KernelVersion running();

  [[nodiscard]] std::string text() const;
  auto operator<=>(const KernelVersion&) const = default;
};

/// With CONFIG_HARDENED_USERCOPY, bpf_probe_read_user into vmalloc memory, where per-CPU maps lie, takes a spinlock.
/// If the sample interrupted the lock's holder, the machine freezes. It came with Linux 5.19, and commit d319f344561d
/// fixed it. `proc` is where procfs is mounted.
[[nodiscard]] bool bpf_user_reads_can_deadlock(KernelVersion version, const std::string& proc = "/proc");

/// Once an event has been given a mapping record with a build id, the other events' records of that mapping have
/// PERF_RECORD_MISC_MMAP_BUILD_ID too, though they hold a device and an inode. Commit b9d1fdc6f4ac fixed it.
[[nodiscard]] bool build_id_flag_leaks(KernelVersion version);

}  // namespace regprof
