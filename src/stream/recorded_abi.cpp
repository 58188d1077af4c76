#include "stream/recorded_abi.h"

#include "abi/perf_slots.h"
#include "elf/elf_file.h"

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

std::optional<Abi> abi_by_mappings(const AddressSpace& space, Abi kernel) {
  if (space.mappings().empty()) return std::nullopt;
  if (compat_abi(kernel) == kernel || space.mappings().back().range.start.value > UINT32_MAX) return kernel;
  for (const Mapping& mapping : space.mappings()) {
    // A 64-bit task gets its vDSO above 4 GiB.
    if (mapping.module->kind() == ModuleKind::vdso) return compat_abi(kernel);
    if (mapping.module->kind() == ModuleKind::file && mapping.module->elf() != nullptr)
      return mapping.module->elf()->abi();
  }
  return std::nullopt;
}

}  // namespace regprof
