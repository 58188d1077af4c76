#include "cli/allocator.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <utility>

namespace regprof {

void reuse_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
#endif
}

void prefer_huge_pages() {
#ifdef __GLIBC__
  constexpr int kReservedBytes = 128 << 20;
  constexpr int kUsualPadBytes = 128 << 10;
  constexpr std::size_t kBlockBytes = 8 << 20;
  static bool is_done = false;
  rlimit limit{};
  // The reserve takes no memory until it is used, but counts against a limit on addresses.
  if (std::exchange(is_done, true) || getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return;

  // Advice holds for the heap as far as it reaches, so it is grown first. Threads share it.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_TRIM_THRESHOLD, 2 * kReservedBytes);
  mallopt(M_TOP_PAD, kReservedBytes);
  const auto page_bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(sbrk(0)) / page_bytes * page_bytes;
  void* volatile block = std::malloc(kBlockBytes);
  std::free(block);
  mallopt(M_TOP_PAD, kUsualPadBytes);
  madvise(reinterpret_cast<void*>(start), reinterpret_cast<std::uintptr_t>(sbrk(0)) - start, MADV_HUGEPAGE);
#endif
}

}  // namespace regprof
