#pragma once

#include "format/recording_info.h"
#include "symbols/name_pool.h"
#include "symbols/naming.h"
#include "unwind/frame.h"

namespace regprof {

/// Names a frame by the symbols that simpleperf embeds in its recordings.
[[nodiscard]] Naming name_by_embedded_symbols(const Frame& frame, const RecordingInfo& info, NamePool& pool);

}  // namespace regprof
