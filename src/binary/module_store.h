#pragma once

#include <memory>
#include <string>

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

  const Module& module_for(const MmapRecord& mapping);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof
