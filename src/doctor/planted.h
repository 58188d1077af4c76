#pragma once

#include "doctor/trial.h"

namespace regprof::doctor {

/// Each throws a `failed` Verdict, with `remedy`, that names the first thing to differ from what was planted.
struct PlantedValues {
  const PlantedSpecimen& specimen;
  std::string_view remedy;

  /// `pc` is where the sample was taken, and `set` is what to call the registers.
  void require_registers(const RawRegisters& raw, std::uint64_t pc, std::string_view set) const;
  void require_stack(Bytes stack) const;
};

}  // namespace regprof::doctor
