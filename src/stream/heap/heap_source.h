#pragma once

// A recording holds allocations and releases. Whether a block was freed is known only at its end, so a reader goes
// through it twice. The second time, each allocation is followed by its samples of `peak` and `unfreed`, which have its
// stack and its time, and the releases are left out. Nothing after that needs to know of heaps.

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "perfdata/records/record_source.h"

namespace regprof {

class HeapLedger;

/// Where the blocks of a file are in a ledger.
struct HeapHistory {
  std::shared_ptr<const HeapLedger> ledger;
  std::uint64_t first_block = 0;
};

/// Gives the files of one rotated recording one ledger, so that a block may be freed in a later file.
class HeapHistories {
 public:
  /// `list_inputs` is called at the first file with a heap, and may be null. It gives all the inputs, those that a
  /// filter passes over included. The files of a recording stand together among them.
  explicit HeapHistories(std::function<std::vector<std::string>()> list_inputs)
      : list_inputs_(std::move(list_inputs)) {}

  /// `path` is a regular file with a heap.
  [[nodiscard]] HeapHistory of(const std::string& path);

 private:
  std::function<std::vector<std::string>()> list_inputs_;
  std::vector<std::string> paths_;
  /// Of the last recording that was asked for.
  std::map<std::string, HeapHistory> known_;
};

/// `source` itself, unless it has releases. It was opened from `path`. `histories` may be null.
[[nodiscard]] std::unique_ptr<RecordSource> with_held_blocks(std::unique_ptr<RecordSource> source,
                                                             const std::string& path, HeapHistories* histories,
                                                             Diagnostics& diagnostics);

}  // namespace regprof
