#pragma once

#include "base/os/output_file.h"
#include "stream/sample_stream.h"

namespace regprof {

/// Writes the stream as a corrected, unwound and uncompressed perf.data, without stack bytes. Only the samples that
/// `keep` accepts are written.
void write_perf_data(SampleStream& stream, OutputFile file, const std::function<bool(const Sample&)>& keep,
                     Diagnostics& diagnostics);

}  // namespace regprof
