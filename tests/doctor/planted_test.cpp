// A healthy kernel never gives the doctor a wrong answer, so these make some up.

#include "doctor/planted.h"

#include <gtest/gtest.h>

#include "abi/perf_slots.h"

namespace regprof::doctor {
namespace {

TEST(PlantedValues, AnyTwoSwappedSlotsFail) {
  const Abi abi = running_kernel_abi().value();
  const PlantedProgram program = planted_program(abi);
  const PlantedValues planted{program, "A remedy."};
  RegisterSet truth = program.registers;
  truth.set(truth.info().pc, program.final_loop);
  const auto judge = [&](const RegisterSet& registers, std::uint64_t abi_word) {
    const std::vector<std::uint64_t> slots = slots_from_registers(abi, granted_slots(abi), registers);
    planted.require_registers({abi_word, granted_slots(abi), Words(slots)}, program.final_loop, "user set");
  };
  EXPECT_NO_THROW(judge(truth, PERF_SAMPLE_REGS_ABI_64));
  EXPECT_THROW(judge(truth, PERF_SAMPLE_REGS_ABI_32), EarlyFinding);
  for (Register first = 0; first <= truth.info().pc; ++first) {
    for (Register second = 0; second < first; ++second) {
      RegisterSet swapped = truth;
      swapped.set(first, truth.get(second).value());
      swapped.set(second, truth.get(first).value());
      EXPECT_THROW(judge(swapped, PERF_SAMPLE_REGS_ABI_64), EarlyFinding) << +first << " and " << +second;
    }
  }
}

TEST(PlantedValues, AShiftedOrMissingStackFails) {
  const PlantedProgram program = planted_program(Abi::arm32);
  const PlantedValues planted{program, "A remedy."};
  const Bytes stack = Bytes(program.image).subspan(program.registers.sp().value() - kProgramBase);
  EXPECT_NO_THROW(planted.require_stack(stack));
  EXPECT_THROW(planted.require_stack(stack.subspan(4)), EarlyFinding);
  EXPECT_THROW(planted.require_stack({}), EarlyFinding);
}

TEST(CountingProgram, TellsAPreciseIpFromALaterMomentsRegister) {
  const CountingProgram program = counting_program(Abi::x86_64);
  RegisterSet registers(Abi::x86_64);
  // `mov $N, %eax` takes five bytes.
  registers.set(registers.info().pc, program.first_step + std::uint64_t{5} * 100);
  for (std::uint64_t written = 97; written <= 103; ++written) {
    registers.set(0, written);
    EXPECT_EQ(program.is_consistent(registers), written == 99 || written == 100) << written;
  }
}

}  // namespace
}  // namespace regprof::doctor
