#pragma once

#include <cstdint>

namespace regprof {

/// What the capture adds to each sample of a process with a virtual machine, as a region of its memory. Only a live
/// sample has one, so a recording never makes regprof read a process.
struct VmRecord {
  static constexpr std::uint32_t kTag = 0x766d;  // "vm"

  /// Differs for each loading of a VM, also where a pid is used again.
  std::uint64_t serial = 0;
  /// The runtime's place in all_runtimes().
  std::uint64_t runtime = 0;
  /// VmFile::code, as the process has it.
  std::uint64_t code_address = 0;
  std::uint64_t load_bias = 0;
  /// The sample's, on the clock of monotonic_ns().
  std::uint64_t time_ns = 0;
};

}  // namespace regprof
