// Each way in which a driver mixes a precise IP with the interrupt's state, against each way in which the program can
// have moved between the two.

#include <gmock/gmock.h>

#include "stream/made_recording.h"

namespace regprof::test {
namespace {

struct PreciseSource {
  const char* name;
  bool asks_for_intr_regs;
  bool sp_is_the_interrupts;
};

struct Movement {
  const char* name;
  const char* precise_place;
  const char* interrupt_place;
  /// The last call that middle made, whose return address is still below its frame.
  const char* last_return;
  std::vector<std::string> true_stack;
  bool crosses_functions;
};

constexpr std::uint64_t kStackTop = 0x7ffc00001000;

/// In words below the top of the stack.
std::size_t depth_at(std::string_view place) {
  if (place == "in_twin") return 9;
  return place == "in_wide" ? 13 : 7;
}

class PreciseSample : public testing::TestWithParam<std::tuple<PreciseSource, Movement>> {
 protected:
  SeenSample read(bool asks_for_intr_regs) {
    const auto& [source, movement] = GetParam();
    std::vector<std::uint64_t> memory(13, 0x1111);
    memory[13 - 1] = recording.at("after_outer");
    memory[13 - 5] = recording.at("after_middle");
    memory[13 - 7] = recording.at(movement.last_return);
    const std::size_t depth =
        depth_at(source.sp_is_the_interrupts ? movement.interrupt_place : movement.precise_place) - 1;

    recording.attr.precise_ip = 2;
    recording.attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_REGS_INTR};
    if (asks_for_intr_regs) recording.attr.sample_type |= PERF_SAMPLE_REGS_INTR;
    const Slots patched{
        {"ip", recording.at(movement.precise_place)}, {"sp", kStackTop - 8 * depth}, {"cs", 0x33}, {"flags", 0x20a}};
    return recording.read({.misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP,
                           .ip = recording.at(movement.precise_place),
                           .callchain = {PERF_CONTEXT_USER, recording.at(movement.interrupt_place)},
                           .user_regs = patched,
                           .intr_regs = patched,
                           .stack = {memory.end() - static_cast<std::ptrdiff_t>(depth), memory.end()}});
  }

  MadeRecording recording;
};

TEST_P(PreciseSample, GetsTheStackOfItsPreciseMoment) {
  const auto& [source, movement] = GetParam();
  const SeenSample sample = read(source.asks_for_intr_regs);
  EXPECT_EQ(sample.functions, movement.true_stack);
  EXPECT_EQ(sample.stack_end, StackEnd::root);
  EXPECT_EQ(sample.frames[0].address.value, recording.at(movement.precise_place));
  EXPECT_TRUE(sample.notes.has(Note::exact_ip));
  EXPECT_EQ(sample.notes.has(Note::mixed_state), movement.crosses_functions);
  if (movement.crosses_functions) {
    const char* owner = source.sp_is_the_interrupts ? movement.interrupt_place : movement.precise_place;
    EXPECT_EQ(register_value(sample.user_regs, "ip"), recording.at(owner));
  }
  EXPECT_EQ(recording.read_converted().functions, movement.true_stack);
  EXPECT_EQ(read(!source.asks_for_intr_regs).functions, movement.true_stack) << "the interrupt set changed the stack";
}

INSTANTIATE_TEST_SUITE_P(
    Drivers, PreciseSample,
    testing::Combine(
        testing::Values(PreciseSource{"Pebs3", false, true}, PreciseSource{"Pebs3WithIntrRegs", true, false},
                        PreciseSource{"AdaptivePebsWithIntrRegs", true, false},
                        PreciseSource{"AdaptivePebsBeforeFix", false, true},
                        PreciseSource{"AdaptivePebsAfterFix", false, false}, PreciseSource{"Ibs", true, true}),
        testing::Values(
            Movement{"SameFunction", "in_middle", "after_twin", "after_twin", {"middle", "outer", "_start"}, false},
            Movement{"InCaller", "after_twin", "in_wide", "after_wide", {"middle", "outer", "_start"}, true},
            Movement{"InCallerOfATwin", "in_middle", "in_twin", "after_twin", {"middle", "outer", "_start"}, true},
            Movement{
                "InReturnedCallee", "in_wide", "after_wide", "after_wide", {"wide", "middle", "outer", "_start"}, true},
            Movement{
                "InReturnedTwin", "in_twin", "after_twin", "after_twin", {"twin", "middle", "outer", "_start"}, true})),
    [](const auto& test) { return std::string(std::get<0>(test.param).name) + std::get<1>(test.param).name; });

TEST(ImpreciseSample, HasOneMomentAndNoNote) {
  MadeRecording recording;
  for (const bool asks_for_intr_regs : {true, false}) {
    if (!asks_for_intr_regs) recording.attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_REGS_INTR};
    const Slots state{{"ip", recording.at("in_middle")}, {"sp", kStackTop - 48}};
    const SeenSample sample =
        recording.read({.ip = recording.at("in_middle"),
                        .user_regs = state,
                        .intr_regs = state,
                        .stack = {0, recording.at("after_middle"), 0, 0, 0, recording.at("after_outer")}});
    EXPECT_THAT(sample.functions, testing::ElementsAre("middle", "outer", "_start"));
    EXPECT_EQ(sample.notes, Notes{});
    EXPECT_EQ(sample.intr_regs.has_value(), asks_for_intr_regs);
  }
}

TEST(PreciseCallchain, LosesTheCalleesThatCameAfterThePreciseIp) {
  MadeRecording recording;
  recording.attr.precise_ip = 1;
  recording.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN;
  const SeenSample sample =
      recording.read({.ip = recording.at("in_middle"),
                      .callchain = {PERF_CONTEXT_KERNEL, kKernelText + 16, PERF_CONTEXT_USER, recording.at("in_twin"),
                                    recording.at("after_twin"), recording.at("after_middle")}});
  EXPECT_THAT(sample.functions, testing::ElementsAre("middle", "outer"));
  EXPECT_THAT(note_names(sample.notes), testing::ElementsAre("mixed-state"));
}

}  // namespace
}  // namespace regprof::test
