#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "abi/register_set.h"
#include "base/address.h"
#include "unwind/bpf_runtimes.h"

namespace regprof::test {

/// A program that is stopped before its first instruction, and runs one at a time.
class Tracee {
 public:
  enum class Stop : std::uint8_t { stepped, entered_handler, signal_is_pending, exited };

  virtual ~Tracee() = default;

  virtual Stop step() = 0;
  virtual void run_to(Address address) = 0;
  [[nodiscard]] virtual RegisterSet registers() = 0;
  [[nodiscard]] virtual bool is_in_thumb_mode() const { return false; }

  [[nodiscard]] virtual runtime_memory find_runtimes() { return {}; }

  /// The process that holds the program's memory, and where the program's address 0 is in it.
  [[nodiscard]] virtual pid_t pid() const = 0;
  [[nodiscard]] virtual std::uint64_t memory_base() const { return 0; }
};

/// Under ptrace. Null unless this machine is x86-64.
std::unique_ptr<Tracee> trace_natively(const std::string& program, Abi abi);
std::unique_ptr<Tracee> trace_command(std::vector<std::string> command, std::vector<std::string> environment = {});
/// Under qemu-user, through its gdb stub.
std::unique_ptr<Tracee> trace_in_emulator(const std::string& program, Abi abi);

}  // namespace regprof::test
