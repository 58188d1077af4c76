#pragma once

#include "binary/module_store.h"
#include "perfdata/header/recording_info.h"
#include "profile/profile.h"

namespace regprof {

/// Opens a profile's modules again, for what only their files can tell.
class RecordedBinaries {
 public:
  explicit RecordedBinaries(const std::string& sysroot) : store_({.sysroot = sysroot}, info_, unheard_) {}

  /// Null if the file is missing, or has another build id. The module lasts as long as this object.
  [[nodiscard]] const Module* open(const ProfileModule& module) {
    if (module.kind != ModuleKind::file || module.is_script()) return nullptr;
    const Module& found = store_.module_for({.path = module.path, .build_id = module.build_id});
    return found.elf() != nullptr ? &found : nullptr;
  }

 private:
  RecordingInfo info_;
  /// The callers say what a missing file means for their format.
  Diagnostics unheard_;
  ModuleStore store_;
};

}  // namespace regprof
