#pragma once

#include "perfdata/header/recording_info.h"
#include "perfdata/records/record.h"

namespace regprof {

/// A file, a pipe or the running kernel: whatever gives decoded records in time order.
class RecordSource {
 public:
  virtual ~RecordSource() = default;

  /// The next record, valid until the next call. Null at the end.
  virtual const Record* next() = 0;

  /// What is known so far. A pipe says more as it is read.
  [[nodiscard]] virtual const RecordingInfo& info() const = 0;
};

}  // namespace regprof
