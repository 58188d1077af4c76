#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "model/module.h"
#include "perfdata/records/record.h"

namespace regprof {

/// Where to look for the files that a recording names.
struct SearchOptions {
  /// The records come from running processes: take each file through /proc as soon as it is mapped, and never use
  /// the network.
  bool live = false;
  std::string sysroot;
  /// An image of the recorded kernel's vDSO.
  std::string vdso;
  /// The folder of the recording, in which a "vdso.so" is found by itself.
  std::string recording_folder;
};

struct RecordingInfo;

/// Turns mapping records into modules, one for each distinct file. Only one thread calls it.
class ModuleStore {
 public:
  /// `info` gives the build ids that mapping records lack. It outlives the store.
  ModuleStore(SearchOptions options, const RecordingInfo& info, Diagnostics& diagnostics);
  ~ModuleStore();

  /// `time_ns` is the record's. With it, a live store tells a file that has been overwritten since.
  const Module& module_for(const MmapRecord& mapping, std::optional<std::uint64_t> time_ns = {});
  /// If the mapping is of an ELF file that lies inside another file, where it starts there.
  [[nodiscard]] std::optional<std::uint64_t> embedded_start(const MmapRecord& mapping,
                                                            std::optional<std::uint64_t> time_ns);

  // A live store would otherwise grow, and keep deleted files on the disk, for as long as the recording lasts.

  /// Those that can be evicted, which the kernel's code and the vDSO cannot. The oldest is first.
  [[nodiscard]] std::vector<std::shared_ptr<const Module>> evictable() const;
  /// Whether a module holds a file that has been deleted or replaced. `pid` is a process that maps it, if any does.
  [[nodiscard]] bool was_unlinked(const Module& module, std::optional<std::uint32_t> pid) const;
  /// Closes a module's files. Whoever still shares it keeps its path and build id, and a later mapping of the same file
  /// gives a new module.
  void evict(const Module& module);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof
