#pragma once

#include <string>
#include <utility>
#include <vector>

namespace regprof {

struct SymbolOptions {
  /// The frames come from running processes.
  bool live = false;
  /// With neither of these, no DWARF is read.
  bool inlines = true;
  bool lines = true;
  /// Addresses in a function may have one Location between them, where it would say the same of each.
  bool shares_locations = false;
  std::string sysroot;
  std::string kallsyms;
  std::string vmlinux;
  std::string guest_kallsyms;
  std::string guest_vmlinux;
  /// Prefixes of source paths, each with its replacement.
  std::vector<std::pair<std::string, std::string>> source_map;
};

}  // namespace regprof
