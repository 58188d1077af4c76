#pragma once

#include "cli/command.h"
#include "cli/options/jobs_option.h"
#include "import/imported_profile.h"
#include "profile/load/sample_reader.h"
#include "store/clickhouse/read/store_source.h"

namespace regprof {

/// The options that every reader takes: which recordings, where their files are, and which rules apply.
struct InputOptions {
  std::vector<std::string> inputs;
  StreamOptions stream{.jobs = default_jobs(), .show_progress = true};
  ImportOptions importing;
  store::RowDetail store_detail;

  /// `-i` and the rest. They write into this object.
  [[nodiscard]] std::vector<Option> options();
  /// All but `-i`, for a command that names its recordings in another way.
  [[nodiscard]] std::vector<Option> lookup_options();

  /// Those given with `-i`, or else regprof.data, or else perf.data.
  [[nodiscard]] std::vector<std::string> paths() const;
  /// The only path, for a command that cannot merge. Throws if it holds only sums.
  [[nodiscard]] std::string single_path() const;
  /// Throws if `output` is one of the recordings.
  void refuse_to_overwrite(const std::string& output) const;
  /// The one place where an input turns out to hold sums. Null for a recording.
  [[nodiscard]] std::shared_ptr<SummedSource> summed_source(const std::string& input) const;
  [[nodiscard]] Sources sources() const;
  [[nodiscard]] Sources single_source() const { return {{single_path()}, stream}; }
};

}  // namespace regprof
