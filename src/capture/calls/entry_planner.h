#pragma once

#include <span>
#include <vector>

#include "base/address.h"
#include "base/os/file.h"

namespace regprof {

/// Wants a BPF program to run at some functions' entries, where no sample is taken.
class EntryPlanner {
 public:
  virtual ~EntryPlanner() = default;

  /// For a process that has loaded something, and waits. `call_sites` are where --call samples it.
  [[nodiscard]] virtual std::vector<Address> plan_entries(std::uint32_t pid, std::span<const Address> call_sites) = 0;
  /// Attaches the program to an event on a uprobe.
  virtual void attach(const FileDescriptor& probe) = 0;
};

}  // namespace regprof
