#pragma once

#include <memory>
#include <optional>

#include "runtimes/interpreters/thread_walker.h"

struct bpf_object;

namespace regprof {

/// Reads the user registers of a thread that is in the kernel, without stopping or waking it as ptrace would.
class SavedRegisters {
 public:
  /// It needs the privilege of the BPF capture, and Linux 6.1.
  SavedRegisters();

  /// None if they cannot be read.
  [[nodiscard]] std::optional<ThreadRegisters> read(std::uint32_t tid) const;

 private:
  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
};

}  // namespace regprof
