#pragma once

// HotSpot describes its own C++ classes for debuggers, in tables that libjvm.so exports: gHotSpotVMStructs has the
// fields, and gHotSpotVMTypes the sizes. They are filled in when the library is loaded.

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>

#include "base/os/target_memory.h"
#include "elf/elf_file.h"

namespace regprof::hotspot {

/// Where the file has the variables that lead to one table.
struct TableSymbols {
  ElfAddress entries;
  ElfAddress stride;
  /// These hold the offsets of an entry's columns. The table of types lacks the last three.
  ElfAddress type_name;
  ElfAddress value;
  ElfAddress field_name;
  ElfAddress is_static;
  ElfAddress static_address;
};

struct ExportedTables {
  TableSymbols fields;
  TableSymbols types;

  /// None if the file lacks any of them.
  [[nodiscard]] static std::optional<ExportedTables> find(const ElfFile& elf);
};

/// By "Class::_field", a field's offset or a static field's address. By "Class", its size.
using VmStructs = absl::flat_hash_map<std::string, std::uint64_t>;

/// Empty if the process cannot be read.
[[nodiscard]] VmStructs read_vm_structs(const ExportedTables& tables, std::uint64_t load_bias,
                                        const TargetMemory& memory);

}  // namespace regprof::hotspot
