#pragma once

#include <memory>

#include "base/os/file.h"
#include "query/sample_filter.h"
#include "stream/stream_options.h"

namespace regprof {

/// Reads the recordings once for --during and --slowest, before they are read for their samples.
class FirstPass {
 public:
  /// Does nothing unless `filter` asks about calls. Throws Error if the recordings cannot answer.
  FirstPass(const std::vector<std::string>& paths, const StreamOptions& options, const FilterSpec& filter,
            Diagnostics& diagnostics);

  /// Null if it did nothing.
  [[nodiscard]] ChosenCalls* calls() const { return calls_.get(); }
  /// Where one of the recordings can be read now. That is a copy if it came through a pipe.
  [[nodiscard]] const std::string& path(std::size_t index) const { return paths_[index]; }

 private:
  std::vector<std::string> paths_;
  std::vector<FileDescriptor> copies_;
  std::unique_ptr<ChosenCalls> calls_;
};

}  // namespace regprof
