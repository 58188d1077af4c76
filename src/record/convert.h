#pragma once

#include "base/os/output_file.h"
#include "stream/sample_stream.h"

namespace regprof {

/// Which samples a conversion writes.
struct SampleChoice {
  std::function<bool(const Sample&)> keeps = [](const Sample&) { return true; };
  /// Called after the last sample. If it throws, the file is not published.
  std::function<void()> finish = [] {};
};

/// Writes the stream as a corrected, unwound and uncompressed perf.data, without stack bytes.
void write_perf_data(SampleStream& stream, OutputFile file, const SampleChoice& choice, Diagnostics& diagnostics);

}  // namespace regprof
