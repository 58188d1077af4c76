#include "stream/kernel_abi.h"

#include "abi/perf_slots.h"

namespace regprof {

std::optional<Abi> recorded_kernel_abi(const RecordingInfo& info) {
  if (!info.machine.empty()) return abi_of_machine(info.machine);
  // An old pipe and a killed perf name no machine, but no other architecture grants these sets of registers.
  for (const Event& event : info.events) {
    const std::uint64_t mask = event.attr.sample_regs_user | event.attr.sample_regs_intr;
    for (const Abi abi : {Abi::x86_64, Abi::arm64}) {
      if (mask == granted_slots(abi)) return abi;
    }
  }
  return std::nullopt;
}

}  // namespace regprof
