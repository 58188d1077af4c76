#pragma once

// The formats from which a compiler or BOLT optimizes a program. They need its files, which the others do not.

#include <set>

#include "base/diagnostics.h"
#include "base/os/sink.h"
#include "export/formats.h"
#include "export/pgo/branch_records.h"

namespace regprof {

/// Their `write` is null: see OptimizerProfile.
[[nodiscard]] std::span<const ExportFormat> optimizer_formats();

class OptimizerProfile {
 public:
  /// What to load the profile with. It writes into this object.
  [[nodiscard]] LoadOptions load_options();

  /// Throws Error if the profile has no CPU samples, or the program's file or its debug info is missing.
  void write(const ExportFormat& format, const Profile& profile, const std::string& sysroot, Diagnostics& diagnostics,
             Sink& out) const;

 private:
  BranchRecords branches_;
  /// Files without a build id, which only the reader of a recording can tell from a later build.
  std::set<std::string> replaced_files_;
};

}  // namespace regprof
