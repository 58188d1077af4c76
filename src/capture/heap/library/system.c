#include "system.h"

#include <asm/errno.h>
#include <linux/mman.h>
#include <linux/time.h>

void* memcpy(void* to, const void* from, size_t size) {
  unsigned char* out = to;
  const unsigned char* in = from;
#if defined(__x86_64__)
  if (size > 64) __asm__ volatile("rep movsb" : "+D"(out), "+S"(in), "+c"(size) : : "memory");
#endif
  for (; size >= 8; size -= 8, in += 8, out += 8) __builtin_memcpy(out, in, 8);
  while (size-- > 0) *out++ = *in++;
  return to;
}

void* memset(void* to, int byte, size_t size) {
  // A compiler would turn a plain loop into a call of this function.
  for (volatile unsigned char* out = to; size > 0; --size) *out++ = (unsigned char)byte;
  return to;
}

uint64_t monotonic_ns(void) {
  struct __kernel_timespec time = {0, 0};
  system_call(__NR_clock_gettime, CLOCK_MONOTONIC, (long)&time, 0);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint32_t thread_id(void) { return (uint32_t)system_call(__NR_gettid, 0, 0, 0); }

// The kernel reads the new mask before it finds that it is asked to do nothing valid with it. Sandboxes allow this
// call.
int is_readable(uint64_t address) {
  const long mask = (long)(address & ~UINT64_C(7));
  return mask != 0 && system_call6(__NR_rt_sigprocmask, -1, mask, 0, 8, 0, 0) == -EINVAL;
}

void wipe_on_fork(void* start, size_t size) { system_call(__NR_madvise, (long)start, (long)size, MADV_WIPEONFORK); }
