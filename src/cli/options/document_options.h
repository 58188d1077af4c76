#pragma once

#include "base/os/output_file.h"
#include "cli/options/profile_options.h"
#include "export/formats.h"

namespace regprof {

/// What `view` and `export` share.
struct DocumentOptions {
  ExportOptions writing;
  /// The recording to compare with. Empty for none.
  std::string baseline;
  /// What was typed for the options that `noting` returned.
  std::vector<std::string> filter_words;

  /// They write into this object.
  [[nodiscard]] std::vector<Option> options();

  /// The same options, which now also note their use, so that a page can name its filter.
  [[nodiscard]] std::vector<Option> noting(std::vector<Option> filters);

  /// Throws if `output` is one of the recordings, or if the options do not suit the format.
  void check(const ExportFormat& format, const InputOptions& input, const std::string& output) const;

  /// Reads the inputs and writes their profile in `format`.
  void write(const ExportFormat& format, const InputOptions& input, const ProfileOptions& profile_options,
             Diagnostics& diagnostics, OutputFile& file) const;
};

}  // namespace regprof
