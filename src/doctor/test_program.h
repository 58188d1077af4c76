#pragma once

// Programs of a few instructions whose registers are known at every moment. They are assembled here, so that an
// experiment needs no compiler, no library and no second file. None of them ends by itself.

#include <string_view>

#include "abi/register_set.h"
#include "base/bytes.h"

namespace regprof::doctor {

/// Where every test program is loaded. An address minus this is an offset in its file.
inline constexpr std::uint64_t kProgramBase = 0x400000;

/// A static ELF executable.
struct TestProgram {
  Abi abi;
  ByteBuffer image;

  [[nodiscard]] bool holds(std::uint64_t address) const { return address - kProgramBase < image.size(); }
};

/// Gives each general register a value of its own, passes `entry` once, and then stays at `final_loop`.
struct PlantedProgram : TestProgram {
  /// What its sp points to.
  static constexpr std::string_view kStack = "bytes that regprof has planted on this stack";

  /// All but the program counter.
  RegisterSet registers;
  std::uint64_t entry = 0;
  std::uint64_t final_loop = 0;
};

/// Loops over `kSteps` instructions, each of which writes its own index to register 0. So the pc tells what that holds.
struct CountingProgram : TestProgram {
  static constexpr std::uint64_t kSteps = 512;

  std::uint64_t first_step = 0;
  std::uint64_t step_bytes = 0;

  /// Whether register 0 has the value from just before the instruction at the pc, or from just after it.
  [[nodiscard]] bool is_consistent(const RegisterSet& registers) const;
};

[[nodiscard]] PlantedProgram planted_program(Abi abi);
[[nodiscard]] CountingProgram counting_program(Abi abi);
/// Enters and leaves the kernel as often as it can.
[[nodiscard]] TestProgram system_call_program(Abi abi);

}  // namespace regprof::doctor
