#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "base/diagnostics.h"
#include "binary/find/live_files.h"
#include "runtimes/interpreters/interpreter.h"

namespace regprof {

/// Finds the interpreters in the files that running processes map. Each file is looked at once.
class InterpreterFiles {
 public:
  explicit InterpreterFiles(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  /// The interpreter whose loop this mapping holds, at the place where the process has it. One whose frames cannot be
  /// read gets a notice instead.
  [[nodiscard]] std::optional<Interpreter> find(const MmapRecord& mapping);

 private:
  struct Found {
    Interpreter interpreter;
    FileOffset loop_offset;
  };

  [[nodiscard]] std::optional<Found> look_in(const ElfFile& elf);

  Diagnostics& diagnostics_;
  LiveFiles files_;
  absl::flat_hash_map<std::string, std::optional<Found>> by_identity_;
  std::uint32_t file_count_ = 0;
};

}  // namespace regprof
