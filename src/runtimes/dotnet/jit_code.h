#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>

#include "base/diagnostics.h"
#include "base/os/target_memory.h"
#include "model/address_space.h"
#include "runtimes/dotnet/diagnostics/code_log.h"

namespace regprof::dotnet {

/// The code that one runtime makes in memory: its methods, by the runtime's log, and its bytes.
class JitCode {
 public:
  /// All of them outlive it.
  JitCode(const ProcessFolder& process, const TargetMemory& memory, Diagnostics& diagnostics)
      : process_(process), memory_(memory), diagnostics_(diagnostics) {}

  /// For a sample that has managed code. Reads what the runtime has announced, and first has it start to.
  void catch_up(std::uint64_t time_ns);
  /// Waits until the log has told what was at `address` at the time of that sample. `is_in_method` says that it is
  /// no stub's.
  void settle(Address address, bool is_in_method);
  /// Whether a method has taken the place of other code since the last call.
  [[nodiscard]] bool take_has_replaced() { return std::exchange(has_replaced_, false); }

  [[nodiscard]] const JitMethods& methods() const { return methods_; }
  /// Whether code that is in none of `methods` must be a stub.
  [[nodiscard]] bool has_all_methods() const { return log_ && log_->is_complete(); }
  /// Tells the user why a frame has no name, if the lack of a log is the reason.
  void explain_missing_name();

  /// Empty unless all can be read.
  [[nodiscard]] ByteBuffer read(const Mapping& mapping, Address address, std::size_t size) const;

 private:
  void open_log();
  void read_log();

  const ProcessFolder& process_;
  const TargetMemory& memory_;
  Diagnostics& diagnostics_;
  /// The memory file in which the runtime keeps its code, unless W^X is turned off. Unlike the process's memory it can
  /// be read where Yama forbids tracing, and after the exit.
  FileDescriptor code_file_;

  std::unique_ptr<CodeLog> log_;
  JitMethods methods_;
  bool has_replaced_ = false;
  /// They were waited for, and no method came.
  absl::flat_hash_set<Address> without_method_;
  std::uint64_t sample_ns_ = 0;
  std::uint64_t read_ns_ = 0;

  /// Why there is no log.
  std::optional<Error> failure_;
  unsigned failed_attempts_ = 0;
  /// When to try to get a log, or to check that the runtime still writes it.
  std::uint64_t next_look_ns_ = 0;
};

}  // namespace regprof::dotnet
