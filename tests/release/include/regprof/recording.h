#pragma once

#include <memory>
#include <string>

#include "regprof/samples.h"

namespace regprof::inline v1 {

/// Reads a recording by regprof, perf or simpleperf. One thread at a time may use it.
class REGPROF_API Recording {
 public:
  /// "-" is standard input. Throws Error if the file cannot be opened or is no recording.
  explicit Recording(const std::string& path, const LookupOptions& options = {});
  Recording(Recording&&) noexcept;
  Recording& operator=(Recording&&) noexcept;
  ~Recording();

  /// The next sample in time order, valid until the next call. Null at the end. Throws Error at a corrupt record.
  const CorrectedSample* next();

  /// The samples that the recorder lost, up to the current one.
  [[nodiscard]] std::uint64_t lost() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof::inline v1
