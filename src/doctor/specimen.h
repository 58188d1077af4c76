#pragma once

// Programs of a few instructions whose registers are known at every moment. They are assembled here, so that an
// experiment needs no compiler, no library and no second file. None of them ends by itself.

#include <string_view>

#include "abi/register_set.h"
#include "base/bytes.h"

namespace regprof::doctor {

/// Where every specimen is loaded. An address less this is an offset in its file.
inline constexpr std::uint64_t kSpecimenBase = 0x400000;

/// A static ELF executable.
struct Specimen {
  Abi abi;
  ByteBuffer image;

  [[nodiscard]] bool holds(std::uint64_t address) const { return address - kSpecimenBase < image.size(); }
};

/// Gives each general register a value of its own, passes `entry` once, and then stays at `rest`.
struct PlantedSpecimen : Specimen {
  /// What its sp points to.
  static constexpr std::string_view kStack = "bytes that regprof has planted on this stack";

  /// All but the program counter.
  RegisterSet registers;
  std::uint64_t entry = 0;
  std::uint64_t rest = 0;
};

/// Runs round a row of instructions, each of which writes its own number to register 0.
struct LadderSpecimen : Specimen {
  static constexpr std::uint64_t kRungs = 512;

  std::uint64_t first_rung = 0;
  std::uint64_t rung_bytes = 0;

  /// Whether the two values can be of one moment: just before the instruction at pc, or just after it.
  [[nodiscard]] bool is_one_moment(const RegisterSet& registers) const;
};

[[nodiscard]] PlantedSpecimen planted_specimen(Abi abi);
[[nodiscard]] LadderSpecimen ladder_specimen(Abi abi);
/// Enters and leaves the kernel as often as it can.
[[nodiscard]] Specimen system_call_specimen(Abi abi);

}  // namespace regprof::doctor
