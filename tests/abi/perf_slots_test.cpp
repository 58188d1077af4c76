#include "abi/perf_slots.h"

#include <gmock/gmock.h>

#include <numeric>

#include "regprof/error.h"

namespace regprof {
namespace {

/// A dump in which slot N holds `base` + N.
RegisterSet marked_dump(Abi kernel, Abi task, std::uint64_t mask, std::uint64_t base = 0x100) {
  std::vector<std::uint64_t> values;
  for (std::uint64_t slot = 0; slot < 64; ++slot) {
    if ((mask >> slot & 1) != 0) values.push_back(base + slot);
  }
  return registers_from_slots(kernel, task, mask, Words(values));
}

std::optional<std::uint64_t> value_of(const RegisterSet& registers, std::string_view name) {
  return registers.get(registers.info().require_register(name));
}

// The slot numbers are those of the kernel's asm/perf_regs.h.
TEST(PerfSlots, X86RegistersAreInPerfsOrderNotDwarfs) {
  const RegisterSet registers = marked_dump(Abi::x86_64, Abi::x86_64, 0xff0fff);
  const std::vector<std::pair<std::string_view, std::uint64_t>> slots{{"ax", 0}, {"bx", 1},  {"cx", 2},  {"dx", 3},
                                                                      {"si", 4}, {"di", 5},  {"bp", 6},  {"sp", 7},
                                                                      {"ip", 8}, {"ss", 11}, {"r8", 16}, {"r15", 23}};
  for (const auto& [name, slot] : slots) EXPECT_EQ(value_of(registers, name), 0x100 + slot) << name;
}

TEST(PerfSlots, ARegisterOutsideTheMaskIsAbsentNotZero) {
  const RegisterSet registers = marked_dump(Abi::x86_64, Abi::x86_64, 0x180);
  EXPECT_EQ(registers.sp(), 0x107U);
  EXPECT_EQ(registers.pc(), 0x108U);
  EXPECT_EQ(value_of(registers, "ax"), std::nullopt);
}

TEST(PerfSlots, ACompatTaskIsClampedToItsOwnRegistersAndWidth) {
  const RegisterSet registers = marked_dump(Abi::x86_64, Abi::x86_32, 0xff0fff, 0xdead00000100);
  EXPECT_EQ(value_of(registers, "bx"), 0x101U);
  EXPECT_THAT([&] { value_of(registers, "r8"); },
              testing::Throws<UsageError>(testing::Property(&Error::remedy, testing::HasSubstr("ax cx dx bx"))));
}

TEST(PerfSlots, Arm32OnArm64TakesItsPcFromTheNativeSlot) {
  const RegisterSet registers = marked_dump(Abi::arm64, Abi::arm32, 0x1ffffffff);
  EXPECT_EQ(value_of(registers, "r12"), 0x100U + 12);
  EXPECT_EQ(registers.sp(), 0x100U + 31);
  EXPECT_EQ(registers.pc(), 0x100U + 32);
}

TEST(PerfSlots, ANative32BitKernelHasItsOwnNumbering) {
  EXPECT_EQ(marked_dump(Abi::arm32, Abi::arm32, 0xffff).pc(), 0x100U + 15);
  EXPECT_EQ(value_of(marked_dump(Abi::x86_32, Abi::x86_32, 0xffff), "gs"), 0x100U + 15);
}

TEST(PerfSlots, EncodingGivesBackTheDump) {
  std::vector<std::uint64_t> expected(33);
  std::iota(expected.begin(), expected.end(), 0x100);
  EXPECT_EQ(slots_from_registers(Abi::arm64, 0x1ffffffff, marked_dump(Abi::arm64, Abi::arm64, 0x1ffffffff)), expected);
}

TEST(PerfSlots, GrantedSlotsLeaveOutWhatKernelsRefuse) {
  EXPECT_EQ(granted_slots(Abi::x86_64), 0xff0fffU);
  EXPECT_EQ(granted_slots(Abi::arm64), 0x1ffffffffU);
}

TEST(Abi, RegistersAreFoundByAliasInAnyCase) {
  const AbiInfo& abi = abi_info(Abi::x86_64);
  EXPECT_EQ(abi.find_register("RDI"), abi.argument_registers[0]);
  EXPECT_EQ(abi.find_register(""), std::nullopt);
}

TEST(Abi, MachinesAreKnownByTheirUnameSpellings) {
  EXPECT_EQ(abi_of_machine("i686"), Abi::x86_32);
  EXPECT_EQ(abi_of_machine("armv7l"), Abi::arm32);
  EXPECT_EQ(abi_of_machine("aarch64"), Abi::arm64);
  EXPECT_EQ(abi_of_machine("riscv64"), std::nullopt);
}

}  // namespace
}  // namespace regprof
