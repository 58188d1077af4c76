#pragma once

#include <map>
#include <memory>

#include "unwind/cfi/program.h"
#include "unwind/step_pool.h"

namespace regprof::jit {

/// Compiles the .eh_frame that a jitdump gives for a function.
class AnnouncedTables {
 public:
  /// The step `offset` bytes into the function. Null if the table gives no caller there. Valid until the next call.
  [[nodiscard]] const unwind::Step* step_at(const std::shared_ptr<const ByteBuffer>& eh_frame, Abi abi,
                                            std::uint64_t offset);

 private:
  struct Compiled {
    Range<ElfAddress> range;
    std::vector<unwind::Row> rows;
  };

  std::unique_ptr<unwind::StepPool> pool_;
  /// The steps can point into the key's bytes.
  std::map<std::shared_ptr<const ByteBuffer>, Compiled> compiled_;
};

}  // namespace regprof::jit
