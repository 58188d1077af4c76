#pragma once

// The functions that the library replaces when it is preloaded: each one's name, the handler for its signature, and
// its place in `real_functions`. Those that only some allocators have are missing on purpose, since programs test for
// them to learn which allocator they have. The recorder patches those instead.

#define FOR_EACH_EXPORT(EXPORT)             \
  EXPORT(free, free, 0)                     \
  EXPORT(malloc, malloc, 1)                 \
  EXPORT(valloc, malloc, 2)                 \
  EXPORT(pvalloc, malloc, 3)                \
  EXPORT(calloc, calloc, 4)                 \
  EXPORT(realloc, realloc, 5)               \
  EXPORT(memalign, memalign, 6)             \
  EXPORT(aligned_alloc, memalign, 7)        \
  EXPORT(posix_memalign, posix_memalign, 8) \
  EXPORT(mmap, mmap, 9)                     \
  EXPORT(mmap64, mmap, 10)                  \
  EXPORT(mremap, mremap, 11)                \
  EXPORT(munmap, munmap, 12)

#define EXPORT_COUNT 13
