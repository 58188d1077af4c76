#pragma once

// Looks symbols up in the dynamic linker's list of files. dlsym would allocate, would clear the program's dlerror, and
// is in a library that not every program loads.

#include "system.h"

/// The start of `struct link_map`, which is the same under glibc and musl.
struct loaded_file {
  uint64_t bias;
  const char* path;
  const void* dynamic;
  const struct loaded_file* next;
};

/// The program, with the others after it in the order in which they are searched. Null if no linker has loaded us.
const struct loaded_file* first_loaded_file(void);
const struct loaded_file* own_file(void);
/// The address of the symbol's default version. Zero if the file does not define it.
uint64_t find_symbol(const struct loaded_file* file, const char* name);
/// The first from `file` on that defines the symbol, or null.
const struct loaded_file* first_to_define(const struct loaded_file* file, const char* name);
