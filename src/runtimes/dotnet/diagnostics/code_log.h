#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "regprof/error.h"
#include "runtimes/dotnet/jit_methods.h"
#include "runtimes/dotnet/process_folder.h"

namespace regprof::dotnet {

/// Where a running runtime announces its JIT code. What was turned on for it lasts as long as the object.
class CodeLog {
 public:
  /// A failure that may pass.
  class Unavailable : public Error {
   public:
    using Error::Error;
  };

  virtual ~CodeLog() = default;

  /// What has come since the last call, oldest first. Throws Error if the log is damaged.
  [[nodiscard]] virtual std::vector<JitMethod> read() = 0;
  /// False until `read` has given the code that was there before the log began.
  [[nodiscard]] virtual bool is_complete() const = 0;
  /// How long after a method has first run it may be announced.
  [[nodiscard]] virtual std::chrono::milliseconds delay() const = 0;
  /// Whether the process runs on, and no longer writes it. Anybody who can reach the socket can turn it off.
  [[nodiscard]] virtual bool was_closed() = 0;
};

/// The runtime must have started to run managed code: any earlier, being asked can crash it. `process` outlives the
/// log. It waits for the runtime for a few seconds at most. Throws Error with the reason why there is none.
[[nodiscard]] std::unique_ptr<CodeLog> open_code_log(const ProcessFolder& process);

}  // namespace regprof::dotnet
