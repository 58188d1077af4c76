#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "base/diagnostics.h"
#include "binary/find/live_files.h"
#include "runtimes/interpreters/interpreter.h"
#include "runtimes/vm/virtual_machine.h"

namespace regprof {

struct LoadedVm {
  VmFile file;
  /// Its runtime's place in all_runtimes().
  std::size_t runtime = 0;
  /// `file.code`, as the process has it.
  Address code;
};

/// Finds the interpreters and virtual machines in the files that running processes map. Each file is looked at once.
class InterpreterFiles {
 public:
  struct Loaded {
    std::optional<Interpreter> interpreter;
    std::optional<LoadedVm> vm;
  };

  explicit InterpreterFiles(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  /// Those whose code this mapping holds, at the place where the process has them. One whose frames cannot be read
  /// gets a notice instead.
  [[nodiscard]] Loaded find(const MmapRecord& mapping);

 private:
  struct Found : Loaded {
    FileOffset loop_offset;
    FileOffset vm_offset;
  };

  [[nodiscard]] Found look_in(const ElfFile& elf);
  /// Where the file has the code at `address`. None, after a notice, if there is an obstacle.
  [[nodiscard]] std::optional<FileOffset> check(const ElfFile& elf, std::string_view name, std::string obstacle,
                                                ElfAddress address);

  Diagnostics& diagnostics_;
  LiveFiles files_;
  /// Null for the many files that have neither.
  absl::flat_hash_map<std::string, std::unique_ptr<Found>> by_identity_;
  std::uint32_t file_count_ = 0;
};

}  // namespace regprof
