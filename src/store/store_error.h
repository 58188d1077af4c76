#pragma once

#include <chrono>
#include <cstdint>

#include "regprof/error.h"

namespace regprof::store {

/// What a failed request says about trying again.
enum class Failure : std::uint8_t {
  transient,  ///< The server is down or busy.
  setup,      ///< Someone must mend an address, a password, a certificate or a schema first.
  rejected,   ///< The server will never take this recording.
};

class StoreError : public Error {
 public:
  StoreError(Failure failure, const std::string& cause, std::string remedy, std::chrono::seconds retry_after = {})
      : Error(cause, std::move(remedy)), failure_(failure), retry_after_(retry_after) {}

  [[nodiscard]] Failure failure() const { return failure_; }
  /// How long the server has asked to be left alone.
  [[nodiscard]] std::chrono::seconds retry_after() const { return retry_after_; }

 private:
  Failure failure_;
  std::chrono::seconds retry_after_;
};

}  // namespace regprof::store
