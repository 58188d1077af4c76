#pragma once

#include "doctor/experiment.h"

namespace regprof::doctor {

/// Each throws a `failed` EarlyFinding, with `remedy`, that names the first thing to differ from what was planted.
struct PlantedValues {
  const PlantedProgram& program;
  std::string_view remedy;

  /// `pc` is where the sample was taken, and `set` is what to call the registers.
  void require_registers(const RawRegisters& raw, std::uint64_t pc, std::string_view set) const;
  void require_stack(Bytes stack) const;
};

}  // namespace regprof::doctor
