#include "unwind/cfi/expression.h"

#include <dwarf.h>
#include <gtest/gtest.h>

#include "unwind/frame_state.h"

namespace regprof::unwind {
namespace {

/// With sp at 0x7000, over the words 11 and 22, and every other register but the pc unknown.
std::optional<std::uint64_t> value_of(const std::vector<std::uint8_t>& code, std::uint64_t pc = 0,
                                      Abi abi = Abi::x86_64) {
  static constexpr std::array<std::uint64_t, 2> kStack{11, 22};
  RegisterSet registers(abi);
  registers.set(registers.info().sp, 0x7000);
  registers.set(registers.info().pc, pc);
  FrameState frame(registers, {{{0x7000}, std::as_bytes(std::span(kStack))}});
  return evaluate_expression(std::as_bytes(std::span(code)), frame, std::nullopt);
}

TEST(DwarfExpression, PltEntryHasPushedAWordFromItsEleventhByte) {
  const std::vector<std::uint8_t> plt{DW_OP_breg7, 8,        DW_OP_breg16, 0,         DW_OP_lit15, DW_OP_and,
                                      DW_OP_lit11, DW_OP_ge, DW_OP_lit3,   DW_OP_shl, DW_OP_plus};
  EXPECT_EQ(value_of(plt, 0x1036), 0x7008U);
  EXPECT_EQ(value_of(plt, 0x103b), 0x7010U);
}

TEST(DwarfExpression, ReadsOnlyTheCopiedStack) {
  EXPECT_EQ(value_of({DW_OP_breg7, 8, DW_OP_deref}), 22U);
  EXPECT_EQ(value_of({DW_OP_breg7, 15, DW_OP_deref_size, 1}), 0U);
  EXPECT_EQ(value_of({DW_OP_breg7, 9, DW_OP_deref}), std::nullopt);
}

TEST(DwarfExpression, UnknownRegisterIsNotZero) { EXPECT_EQ(value_of({DW_OP_breg3, 0}), std::nullopt); }

TEST(DwarfExpression, StackOperationsFollowTheStandard) {
  // DWARF 5, appendix D.1.2: rot turns 1000, 29, 17 (top) into 17, 1000, 29.
  const auto after = [](std::initializer_list<std::uint8_t> more) {
    std::vector<std::uint8_t> code{DW_OP_const2u, 0xe8, 0x03, DW_OP_lit29, DW_OP_lit17};
    code.insert(code.end(), more);
    return value_of(code);
  };
  EXPECT_EQ(after({DW_OP_rot}), 29U);
  EXPECT_EQ(after({DW_OP_rot, DW_OP_drop}), 1000U);
  EXPECT_EQ(after({DW_OP_swap}), 29U);
  EXPECT_EQ(after({DW_OP_over}), 29U);
  EXPECT_EQ(after({DW_OP_pick, 2}), 1000U);
  EXPECT_EQ(after({DW_OP_minus}), 12U);
  EXPECT_EQ(after({DW_OP_mod}), 12U);
}

TEST(DwarfExpression, ValuesAreAsWideAsAPointer) {
  const std::vector<std::uint8_t> is_negative{DW_OP_const4u, 0, 0, 0, 0x80, DW_OP_lit0, DW_OP_lt};
  EXPECT_EQ(value_of(is_negative, 0, Abi::x86_32), 1U);
  EXPECT_EQ(value_of(is_negative, 0, Abi::x86_64), 0U);
}

TEST(DwarfExpression, FaultsAndEndlessLoopsHaveNoValue) {
  EXPECT_EQ(value_of({}), std::nullopt);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_plus}), std::nullopt);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_lit0, DW_OP_div}), std::nullopt);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_skip, 0xfd, 0xff}), std::nullopt);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_skip, 0xfc, 0xff}), std::nullopt);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_skip, 0x00, 0x80}), std::nullopt);
}

}  // namespace
}  // namespace regprof::unwind
