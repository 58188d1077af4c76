#pragma once

#include "base/os/output_file.h"
#include "cli/options/profile_options.h"
#include "export/formats.h"

namespace regprof {

/// What `view` and `export` share.
struct DocumentOptions {
  ExportOptions writing;

  /// They write into this object.
  [[nodiscard]] std::vector<Option> options();

  /// Reads the inputs and writes their profile in `format`.
  void write(const ExportFormat& format, const InputOptions& input, const ProfileOptions& profile_options,
             Diagnostics& diagnostics, OutputFile& file) const;
};

}  // namespace regprof
