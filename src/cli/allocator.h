#pragma once

// How the program sets up the C library's allocator. The library leaves that to the program that uses it.

namespace regprof {

/// The C library would give each large block back to the kernel, and a table that doubles would fault in fresh pages
/// every time.
void reuse_freed_memory();

/// Asks for huge pages for the heap. Summing samples is mostly lookups all over large tables, and with small pages a
/// sixth of its time goes to page faults and TLB misses. Memory is then seldom given back, which suits a short command.
void prefer_huge_pages();

}  // namespace regprof
