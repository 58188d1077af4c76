#pragma once

#include "stream/sample_stream.h"

namespace regprof {

/// The files of one rotated recording as one stream, for a reader whose sums point into the stream's modules. Names
/// come from the binaries, since each file stores only its own. A file with another host, other events or other labels
/// than the newest is left out, with a warning.
[[nodiscard]] std::unique_ptr<SampleStream> open_joined_samples(std::vector<std::string> paths, StreamOptions options,
                                                                Diagnostics& diagnostics);

}  // namespace regprof
