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

  /// Whether records wait to be taken. A reader may then take some ahead of their use, since that delays none of them.
  [[nodiscard]] virtual bool has_backlog() const { return false; }
  /// Memory that lasts as long as the source. A record's views into it need no copy to be kept.
  [[nodiscard]] virtual Bytes lasting_bytes() const { return {}; }

  /// Says that up to this many records will be in use at once, and on other threads.
  virtual void expect_read_ahead(std::size_t /*records*/) {}

  /// What is known so far. A pipe says more as it is read.
  [[nodiscard]] virtual const RecordingInfo& info() const = 0;
};

}  // namespace regprof
