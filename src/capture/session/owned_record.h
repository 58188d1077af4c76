#pragma once

#include <deque>
#include <memory>

#include "perfdata/records/record.h"

namespace regprof {

/// A record with its own copy of what its views show. Copies of it share those bytes.
class OwnedRecord {
 public:
  OwnedRecord() = default;
  /// Of a sample, only the callchain, the registers and the copied memory are kept.
  explicit OwnedRecord(const Record& original);

  Record record;

 private:
  struct Storage {
    ByteBuffer bytes;
    std::vector<MemoryRegion> regions;
  };

  std::shared_ptr<Storage> storage_;
};

/// Records that the session makes itself, in the order of their delivery.
using Outbox = std::deque<OwnedRecord>;

}  // namespace regprof
