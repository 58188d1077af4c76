#pragma once

// The library links to nothing, so that it runs under any C library, in a static program and inside malloc. These
// calls leave errno alone, and return its negative value instead.

#include <asm/unistd.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_add_fetch(&(place), value, __ATOMIC_ACQ_REL)
#define SWAP_IF(place, expected, value) __sync_bool_compare_and_swap(&(place), expected, value)

// Otherwise each use of another file's variable would go through a table that only a dynamic linker fills.
#pragma GCC visibility push(hidden)

#if defined(__aarch64__)
enum { LARGEST_PAGE_BYTES = 64 << 10 };

static inline long system_call6(long number, long a, long b, long c, long d, long e, long f) {
  register long x8 __asm__("x8") = number;
  register long x0 __asm__("x0") = a;
  register long x1 __asm__("x1") = b;
  register long x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d;
  register long x4 __asm__("x4") = e;
  register long x5 __asm__("x5") = f;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

static inline uint64_t thread_pointer(void) {
  uint64_t pointer;
  __asm__("mrs %0, tpidr_el0" : "=r"(pointer));
  return pointer;
}
#else
enum { LARGEST_PAGE_BYTES = 4 << 10 };

static inline long system_call6(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d;
  register long r8 __asm__("r8") = e;
  register long r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

static inline uint64_t thread_pointer(void) {
  uint64_t pointer;
  __asm__("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}
#endif

static inline long system_call(long number, long a, long b, long c) { return system_call6(number, a, b, c, 0, 0, 0); }

static inline int has_failed(long result) { return (unsigned long)result > -4096UL; }

static inline uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

void* memcpy(void* to, const void* from, size_t size);
void* memset(void* to, int byte, size_t size);

uint64_t monotonic_ns(void);
uint32_t thread_id(void);
/// Whether the page that holds `address` can be read.
int is_readable(uint64_t address);
/// Has a forked child find these pages all zero.
void wipe_on_fork(void* start, size_t size);
