#pragma once

#include <functional>
#include <memory>

#include "perfdata/records/record_source.h"

namespace regprof {

/// Lets a pipe be read twice. It passes all of `source` to `visit` now, and returns a source that gives the same
/// records from an unnamed file, and then throws whatever `source` threw.
[[nodiscard]] std::unique_ptr<RecordSource> read_and_replay(std::unique_ptr<RecordSource> source,
                                                            const std::function<void(const Record&)>& visit);

}  // namespace regprof
