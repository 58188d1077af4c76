#pragma once

// The records that the kernel would have written, for what was there before the recording began.

#include <string>

#include "capture/session/owned_record.h"

namespace regprof {

/// A fork that empties the process's address space.
[[nodiscard]] Record fresh_process_record(std::uint32_t pid, std::uint64_t time_ns);

/// Adds a running process with its threads and its code, and its data too if `with_data`. Nothing if it has ended.
void snapshot_process(std::uint32_t pid, bool with_data, std::uint64_t time_ns, Outbox& out);

/// Adds the kernel's code and modules, as perf names them. False if their addresses are hidden.
bool snapshot_kernel(std::uint64_t time_ns, Outbox& out, const std::string& root = {});

}  // namespace regprof
