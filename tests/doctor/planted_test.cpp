// A healthy kernel never gives the doctor a wrong answer, so these make some up.

#include "doctor/planted.h"

#include <gtest/gtest.h>

#include "abi/perf_slots.h"

namespace regprof::doctor {
namespace {

TEST(PlantedValues, AnyTwoSwappedSlotsFail) {
  const Abi abi = running_kernel_abi().value();
  const PlantedSpecimen specimen = planted_specimen(abi);
  const PlantedValues planted{specimen, "A remedy."};
  RegisterSet truth = specimen.registers;
  truth.set(truth.info().pc, specimen.rest);
  const auto judge = [&](const RegisterSet& registers, std::uint64_t abi_word) {
    const std::vector<std::uint64_t> slots = slots_from_registers(abi, granted_slots(abi), registers);
    planted.require_registers({abi_word, granted_slots(abi), Words(slots)}, specimen.rest, "user set");
  };
  EXPECT_NO_THROW(judge(truth, PERF_SAMPLE_REGS_ABI_64));
  EXPECT_THROW(judge(truth, PERF_SAMPLE_REGS_ABI_32), Verdict);
  for (Register first = 0; first <= truth.info().pc; ++first) {
    for (Register second = 0; second < first; ++second) {
      RegisterSet swapped = truth;
      swapped.set(first, truth.get(second).value());
      swapped.set(second, truth.get(first).value());
      EXPECT_THROW(judge(swapped, PERF_SAMPLE_REGS_ABI_64), Verdict) << +first << " and " << +second;
    }
  }
}

TEST(PlantedValues, AShiftedOrMissingStackFails) {
  const PlantedSpecimen specimen = planted_specimen(Abi::arm32);
  const PlantedValues planted{specimen, "A remedy."};
  const Bytes stack = Bytes(specimen.image).subspan(specimen.registers.sp().value() - kSpecimenBase);
  EXPECT_NO_THROW(planted.require_stack(stack));
  EXPECT_THROW(planted.require_stack(stack.subspan(4)), Verdict);
  EXPECT_THROW(planted.require_stack({}), Verdict);
}

TEST(Ladder, TellsAPreciseIpFromALaterMomentsRegister) {
  const LadderSpecimen ladder = ladder_specimen(Abi::x86_64);
  RegisterSet registers(Abi::x86_64);
  // `mov $N, %eax` takes five bytes.
  registers.set(registers.info().pc, ladder.first_rung + std::uint64_t{5} * 100);
  for (std::uint64_t written = 97; written <= 103; ++written) {
    registers.set(0, written);
    EXPECT_EQ(ladder.is_one_moment(registers), written == 99 || written == 100) << written;
  }
}

}  // namespace
}  // namespace regprof::doctor
