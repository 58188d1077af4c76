#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "base/os/file.h"

namespace regprof {

/// Runs a function in a forked child process, for library code that hostile input can crash or hang. The child sees the
/// memory as it was when this object was constructed.
class IsolatedFunction {
 public:
  /// Longer arguments and results are truncated.
  static constexpr std::size_t kMostBytes = std::size_t{1} << 17;

  /// Throws Error if no process can be started.
  explicit IsolatedFunction(const std::function<std::string(Bytes)>& function);
  IsolatedFunction(const IsolatedFunction&) = delete;
  IsolatedFunction& operator=(const IsolatedFunction&) = delete;
  ~IsolatedFunction();

  /// None if it crashes or takes a second of CPU time, in this call or an earlier one.
  [[nodiscard]] std::optional<std::string> operator()(Bytes argument);

 private:
  FileDescriptor socket_;
  pid_t child_ = -1;
  ByteBuffer packet_;
};

}  // namespace regprof
