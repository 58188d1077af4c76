#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <set>

#include "base/diagnostics.h"
#include "binary/find/live_files.h"
#include "capture/heap/mapped_ranges.h"

namespace regprof {

/// Follows the recorded processes, and tells the user of the heaps in them that are not seen.
class HeapSurvey {
 public:
  struct Process {
    /// Of its program.
    std::string name;
    bool has_library = false;
    bool is_patched = false;
    /// Why its program cannot be preloaded into, if its file shows that.
    std::string_view obstacle;
    /// Its program has an allocator that only patches would show.
    bool hides_allocator = false;
    bool has_program_file = false;
    /// For whoever would patch it to clear.
    bool is_new_static_program = false;
    absl::flat_hash_set<std::uint32_t> threads;
    MappedRanges mappings;
  };

  explicit HeapSurvey(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  void observe(const Record& record);
  /// Null for a pid that the kernel has not told of, as one from another pid namespace is.
  [[nodiscard]] Process* find(std::uint32_t pid);
  /// For a process that the recorder has dealt with itself. `is_before_exec` if its exec is still to be observed.
  void note_handled(std::uint32_t pid, bool is_before_exec);
  /// Warns of the programs that were missed. `is_attached` is for -p.
  void finish(bool is_attached);

 private:
  struct FileFacts {
    std::string_view obstacle;
    bool hides_allocator = false;
  };

  void on_task(const TaskRecord& task);
  void on_mapping(const MmapRecord& mapping);
  [[nodiscard]] FileFacts look_at(const ElfFile& elf, bool is_program);
  void end_program(std::uint32_t pid);

  Diagnostics& diagnostics_;
  absl::flat_hash_map<std::uint32_t, Process> processes_;
  absl::flat_hash_set<std::uint32_t> handled_at_exec_;
  LiveFiles files_;
  absl::flat_hash_map<std::string, FileFacts> by_identity_;
  /// Names, with the reason where it is known.
  std::set<std::string> missed_;
  std::set<std::string> partly_missed_;
};

}  // namespace regprof
