#pragma once

#include "cli/options/profile_options.h"

namespace regprof {

/// What `view` and `export --format html` share.
struct PageOptions {
  bool with_sources = true;

  /// They write into this object.
  [[nodiscard]] std::vector<Option> options();

  /// Reads the inputs and writes their page.
  void write(const InputOptions& input, const ProfileOptions& profile_options, Diagnostics& diagnostics,
             Sink& out) const;
};

}  // namespace regprof
