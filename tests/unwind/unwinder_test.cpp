#include "unwind/unwinder.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "base/bounds.h"
#include "runtimes/runtime.h"
#include "support/machine.h"
#include "support/paths.h"
#include "support/subprocess.h"
#include "unwind/test_module.h"

namespace regprof::test {
namespace {

using testing::ElementsAre;

class MadeUpStack : public testing::Test {
 protected:
  static constexpr std::uint64_t kBase = 0x5500'0000'0000;
  static constexpr std::uint64_t kJit = 0x6600'0000'0000;
  static constexpr std::uint64_t kGone = 0x6700'0000'0000;
  static constexpr std::uint64_t kSp = 0x7700'0000'0000;
  static constexpr Register kRax = 0, kRbx = 3, kRsi = 4, kRdi = 5, kRbp = 6;

  void SetUp() override {
    REQUIRE_X86_MACHINE();
    load(compile("tests/programs/unwind_cases.s", {"-nostdlib", "-static"}));
    space_.map({{{kJit}, {kJit + 0x1000}}, {kJit}, &jit_});
    space_.map({{{kGone}, {kGone + 0x1000}}, {}, &gone_});
  }

  void load(const std::string& path, const std::string& debug_path = {}) {
    program_ = std::make_unique<TestModule>(next_id_++, ModuleKind::file, path, ElfFile::open(path),
                                            ElfFile::open(debug_path));
    space_.map({{{kBase}, {kBase + program_->elf()->bytes().size()}}, {}, program_.get()});
  }

  [[nodiscard]] std::uint64_t at(std::string_view label) const {
    return kBase + program_->elf()->offset_of(program_->symbols().named(label).at(0)->range.start)->value;
  }

  StackEnd unwind(std::uint64_t pc, const std::vector<std::uint64_t>& stack,
                  std::initializer_list<std::pair<Register, std::uint64_t>> more = {}) {
    RegisterSet registers(Abi::x86_64);
    registers.set(registers.info().pc, pc);
    registers.set(registers.info().sp, kSp);
    for (const auto& [reg, value] : more) registers.set(reg, value);
    frames_.clear();
    return unwinder_.unwind({registers, {{{kSp}, std::as_bytes(std::span(stack))}}, space_}, frames_);
  }

  [[nodiscard]] std::vector<Via> vias() const {
    std::vector<Via> result(frames_.size());
    std::ranges::transform(frames_, result.begin(), &Frame::via);
    return result;
  }

  TestModule jit_{0, ModuleKind::anonymous, "//anon"};
  TestModule gone_{1, ModuleKind::file, "/gone"};
  std::uint32_t next_id_ = 2;
  std::unique_ptr<TestModule> program_;
  AddressSpace space_;
  Unwinder unwinder_{unwind_rules()};
  std::vector<Frame> frames_;
};

TEST_F(MadeUpStack, AnyRegisterCanDefineAFrameButAnUnknownOneIsNotZero) {
  const std::vector<std::uint64_t> stack{at("in_framed_by_rbx"), 0, 0, at("in_start")};
  EXPECT_EQ(unwind(at("recursive"), stack, {{kRbx, kSp + 16}}), StackEnd::root);
  EXPECT_THAT(vias(), ElementsAre(Via::sample, Via::cfi, Via::cfi));
  EXPECT_FALSE(frames_[0].is_return_address);
  EXPECT_TRUE(frames_[1].is_return_address);
  EXPECT_FALSE(program_->was_asked_for_debug_file);

  EXPECT_EQ(unwind(at("recursive"), stack), StackEnd::bad_frame);
  EXPECT_EQ(frames_.size(), 2U);
}

TEST_F(MadeUpStack, AnyMixOfFramesBySpAndByFramePointerIsWalkedAndNoDamageAddsAFrame) {
  std::mt19937 random(9);
  constexpr std::size_t kWords = 256;
  for (int round = 0; round < 500; ++round) {
    // The calls are made from the root down, as the program would make them. Stale return addresses fill the gaps.
    std::vector<std::uint64_t> memory(kWords, at("in_recursive"));
    std::vector<std::uint64_t> callers{at("in_start")};
    std::size_t top = kWords;
    std::uint64_t rbp = 0;
    memory[--top] = callers.back();
    while (top > 8) {
      const auto kind = random() % 3;
      if (kind != 0) memory[--top] = std::exchange(rbp, 0xdead);
      if (kind == 2) rbp = kSp + 8 * std::exchange(top, top - random() % 4);
      callers.push_back(at(kind == 0 ? "in_recursive" : kind == 1 ? "in_borrows_rbp" : "in_framed_by_rbp"));
      memory[--top] = callers.back();
    }
    const bool is_damaged = round % 2 != 0;
    if (is_damaged) memory[top + random() % (kWords - top)] = kSp + 8 * (random() % kWords);

    RegisterSet registers(Abi::x86_64);
    registers.set(registers.info().pc, at("recursive"));
    registers.set(registers.info().sp, kSp + 8 * top);
    registers.set(kRbp, rbp);
    const UnwindContext context{registers, {{{kSp + 8 * top}, std::as_bytes(std::span(memory).subspan(top))}}, space_};
    frames_.clear();
    const StackEnd end = unwinder_.unwind(context, frames_);
    // This takes every step the long way.
    EXPECT_TRUE(unwinder_.registers_of(frames_.back(), context)) << round;
    if (is_damaged) continue;
    EXPECT_EQ(end, StackEnd::root);
    std::vector<std::uint64_t> found;
    for (std::size_t index = frames_.size(); index-- > 1;) found.push_back(frames_[index].address.value);
    ASSERT_EQ(found, callers) << round;
  }
}

TEST_F(MadeUpStack, PoppedRegisterIsBackButOneInTheRedZoneIsUnknown) {
  const std::vector<std::uint64_t> stack{at("in_framed_by_rbx"), 0, 0, at("in_start")};
  EXPECT_EQ(unwind(at("after_pop"), stack, {{kRbx, kSp + 16}}), StackEnd::root);
  EXPECT_EQ(unwind(at("in_red_zone"), stack, {{kRbx, kSp + 16}}), StackEnd::truncated);
  EXPECT_EQ(frames_.size(), 2U);
}

TEST_F(MadeUpStack, EveryEarlyEndHasItsReason) {
  EXPECT_EQ(unwind(at("recursive"), {at("in_recursive")}), StackEnd::truncated);
  EXPECT_EQ(unwind(at("recursive"), {kGone + 8, at("in_start")}), StackEnd::missing_binary);
  EXPECT_EQ(frames_.size(), 2U);
  EXPECT_EQ(unwind(0x1234, {at("in_start")}), StackEnd::no_unwind_info);
  EXPECT_EQ(frames_.size(), 1U);
  EXPECT_EQ(unwind(at("undescribed"), {0}), StackEnd::no_unwind_info);
  EXPECT_EQ(unwinder_.unwind({RegisterSet(Abi::x86_64), {}, space_}, frames_), StackEnd::no_user_state);
}

TEST_F(MadeUpStack, ReturnAddressMustBeMappedAndFollowACall) {
  for (const std::uint64_t address : {std::uint64_t{0}, kSp, at("after_pop")}) {
    EXPECT_EQ(unwind(at("recursive"), {address, at("in_start")}), StackEnd::bad_frame);
    EXPECT_EQ(frames_.size(), 1U);
  }
}

TEST_F(MadeUpStack, ARegisterCanHoldTheReturnAddressAcrossACallButForOneFrameOnly) {
  const std::uint64_t caller = at("in_calls_without_frame");
  EXPECT_EQ(unwind(at("recursive"), {caller}, {{kRdi, at("in_start")}}), StackEnd::root);
  EXPECT_EQ(frames_.size(), 3U);
  EXPECT_EQ(unwind(at("recursive"), {caller}, {{kRdi, caller}}), StackEnd::bad_frame);
  EXPECT_LE(frames_.size(), 3U);
}

TEST_F(MadeUpStack, NoFunctionStartsBehindAByteThatOnlyLooksLikeAReturn) {
  // The saved rbp is where a function that started behind the `mov` would have its return address.
  EXPECT_EQ(unwind(at("recursive"), {at("in_ends_a_move_in_c3"), 0, at("in_recursive"), 0, at("in_start")}),
            StackEnd::root);
  ASSERT_EQ(frames_.size(), 3U);
  EXPECT_EQ(frames_[2].address.value, at("in_start"));
}

TEST_F(MadeUpStack, WalkAlwaysEnds) {
  EXPECT_EQ(unwind(at("recursive"), std::vector(2 * limits::kFramesPerStack, at("in_recursive"))),
            StackEnd::frame_limit);
  EXPECT_EQ(frames_.size(), limits::kFramesPerStack);
  EXPECT_EQ(unwind(at("recursive"), std::vector(4, at("in_never_rises")), {{kRbp, kSp + 8}}), StackEnd::bad_frame);
  EXPECT_EQ(frames_.size(), 2U);
}

TEST_F(MadeUpStack, NewThreadDoesNotInheritItsParentsCallers) {
  EXPECT_EQ(unwind(at("after_clone"), {at("in_start")}, {{kRax, 1234}, {kRsi, 0x5000}}), StackEnd::root);
  EXPECT_EQ(frames_.size(), 2U);
  EXPECT_EQ(unwind(at("after_clone"), {at("in_start")}, {{kRax, 0}, {kRsi, kSp}}), StackEnd::root);
  EXPECT_EQ(frames_.size(), 1U);
}

TEST_F(MadeUpStack, VforkKeepsItsReturnAddressInARegister) {
  EXPECT_EQ(unwind(at("in_vfork"), {at("in_start")}, {{kRdi, at("in_recursive")}}), StackEnd::root);
  EXPECT_EQ(frames_.size(), 3U);
}

TEST_F(MadeUpStack, JitFramesAreGuessesAndTablesTakeOverBeyondThem) {
  const std::vector<std::uint64_t> stack{7, kSp + 32, kJit + 64, 7, 0, at("in_recursive"), at("in_start")};
  EXPECT_EQ(unwind(kJit, stack, {{kRbp, kSp + 8}}), StackEnd::root);
  EXPECT_THAT(vias(), ElementsAre(Via::sample, Via::frame_pointer, Via::frame_pointer, Via::cfi));

  for (const std::uint64_t no_frame_pointer : {std::uint64_t{0}, kSp - 8, kSp + 4, kSp + 16, kSp << 1}) {
    EXPECT_EQ(unwind(kJit, stack, {{kRbp, no_frame_pointer}}), StackEnd::no_unwind_info);
    EXPECT_EQ(frames_.size(), 1U);
  }
}

TEST_F(MadeUpStack, AHandlerThatIsAboutToBeEnteredIsNoCaller) {
  const std::uint64_t resuming = at("_Unwind_Resume") + 1;
  for (const char* true_caller : {"in_throws", "in_recursive"}) {
    EXPECT_EQ(unwind(resuming, {0, at(true_caller), at("in_start")}), StackEnd::root);
    EXPECT_EQ(frames_.size(), 3U);
  }
  // The return address is the handler's by now. Either it follows another call, or what lies above it is no frame.
  EXPECT_EQ(unwind(resuming, {0, at("in_start")}), StackEnd::bad_frame);
  EXPECT_EQ(frames_.size(), 1U);
  EXPECT_EQ(unwind(resuming, {0, at("in_recursive"), at("in_recursive"), 7}), StackEnd::bad_frame);
  EXPECT_EQ(frames_.size(), 1U);
}

TEST_F(MadeUpStack, NothingCachedOutlivesItsMapping) {
  EXPECT_EQ(unwind(at("recursive"), {at("in_start")}), StackEnd::root);
  space_.map({{{kBase}, {kBase + 0x10000}}, {}, &gone_});
  EXPECT_EQ(unwind(at("recursive"), {at("in_start")}), StackEnd::missing_binary);
  EXPECT_EQ(frames_.at(0).module, &gone_);
}

TEST_F(MadeUpStack, DebugFrameInTheDebugFileIsUsed) {
  const TempDir folder;
  const std::string whole = compile("workloads/calltree.c", {"-O2", "-g", "-fno-asynchronous-unwind-tables"});
  output_of({"objcopy", "--only-keep-debug", "--compress-debug-sections", whole, folder / "debug"});
  output_of({"objcopy", "--strip-debug", whole, folder / "stripped"});
  load(folder / "stripped", folder / "debug");
  EXPECT_EQ(unwind(at("leaf_spin"), {kGone + 8}), StackEnd::missing_binary);
  EXPECT_THAT(vias(), ElementsAre(Via::sample, Via::cfi));
  const FileOffset start{at("leaf_spin") - kBase};
  EXPECT_EQ(unwinder_.function_range(*program_, start + 1),
            (Range<FileOffset>{start, start + program_->symbols().named("leaf_spin").at(0)->range.size()}));
}

TEST_F(MadeUpStack, RandomStacksShowOnlyMappedCode) {
  std::mt19937_64 random(1);
  const auto word = [&] { return random() % 3 == 0 ? kSp + random() % 256 : at("_start") + random() % 80; };
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::uint64_t> stack(32);
    std::ranges::generate(stack, word);
    unwind(at("_start") + random() % 80, stack, {{kRbx, word()}, {kRbp, word()}, {kRdi, word()}});
    ASSERT_LE(frames_.size(), stack.size() + 2);
    ASSERT_EQ(std::ranges::count(frames_, program_.get(), &Frame::module), std::ssize(frames_));
  }
}

}  // namespace
}  // namespace regprof::test
