// The rules that no recording from a virtual machine can show, on samples built the way the kernel builds them.

#include <gmock/gmock.h>

#include "stream/made_recording.h"

namespace regprof::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

class Rules : public testing::Test {
 protected:
  /// The task is in middle, or entered the kernel from there.
  MadeSample in_middle(std::uint16_t mode, std::uint64_t ip) {
    return {.misc = mode,
            .ip = ip,
            .user_regs = Slots{{"ip", recording.at("in_middle")}, {"sp", 0x7ffc00000fd0}, {"bx", 5}, {"cs", 0x33}},
            .stack = {0, recording.at("after_middle"), 0, 0, 0, recording.at("after_outer")}};
  }

  MadeSample in_kernel() {
    MadeSample sample = in_middle(PERF_RECORD_MISC_KERNEL, kKernelText + 16);
    sample.callchain = {PERF_CONTEXT_KERNEL, kKernelText + 16, kKernelText + 32};
    sample.intr_regs = Slots{{"ip", kKernelText + 16}, {"sp", kKernelStack}, {"r8", 8}};
    return sample;
  }

  /// The upper halves of every kernel address in these tests.
  [[nodiscard]] bool converted_file_has_kernel_address() const {
    const std::string bytes = recording.converted_bytes();
    return bytes.find("\x81\xff\xff\xff\xff") != std::string::npos || bytes.find("\xc9\xff\xff") != std::string::npos;
  }

  MadeRecording recording;
};

TEST_F(Rules, KernelSampleKeepsBothStacksAndBothSets) {
  for (const SeenSample& sample : {recording.read(in_kernel()), recording.read_converted()}) {
    EXPECT_THAT(sample.functions, ElementsAre("", "", "middle", "outer", "_start"));
    EXPECT_EQ(sample.frames[1].mode, Mode::kernel);
    EXPECT_TRUE(sample.frames[1].is_return_address);
    EXPECT_FALSE(sample.frames[2].is_return_address);
    EXPECT_EQ(register_value(sample.intr_regs, "sp"), kKernelStack);
    EXPECT_EQ(register_value(sample.user_regs, "bx"), 5U);
  }
  EXPECT_TRUE(converted_file_has_kernel_address());
}

TEST_F(Rules, SkiddedSampleIsChargedToTheUserCaller) {
  recording.attr.exclude_kernel = 1;
  recording.attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_BRANCH_STACK;
  MadeSample skidded = in_kernel();
  skidded.data_address = kKernelStack;
  skidded.branches = {recording.at("in_middle"), kKernelText, 0};
  for (const SeenSample& sample : {recording.read(skidded), recording.read_converted()}) {
    EXPECT_THAT(sample.functions, ElementsAre("middle", "outer", "_start"));
    EXPECT_THAT(note_names(sample.notes), ElementsAre("skid"));
    EXPECT_EQ(sample.mode, Mode::user);
    EXPECT_EQ(sample.ip, Address{recording.at("in_middle")});
    EXPECT_FALSE(sample.intr_regs);
    EXPECT_FALSE(sample.data_address);
    EXPECT_THAT(sample.branch_ends, ElementsAre(Pair(recording.at("in_middle"), Mode::user), Pair(0, Mode::unknown)));
  }
  EXPECT_FALSE(converted_file_has_kernel_address());
}

TEST_F(Rules, AnExportKeepsWhatTheHardwareAddedUnlessTheSampleSkidded) {
  recording.attr.sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR;
  MadeSample sample = in_kernel();
  sample.data_address = kKernelStack;
  sample.physical_address = 0x5048595348595350;
  sample.raw_data = "IBS register";
  for (const bool excludes_kernel : {false, true}) {
    recording.attr.exclude_kernel = excludes_kernel;
    recording.read(sample);
    EXPECT_FALSE(recording.read_converted().notes.has(Note::malformed));
    const std::string bytes = recording.converted_bytes();
    EXPECT_EQ(bytes.find("IBS register") == std::string::npos, excludes_kernel);
    EXPECT_EQ(bytes.find("PSYHSYHP") == std::string::npos, excludes_kernel);
  }
}

TEST_F(Rules, SkidThatTheKernelBlankedIsChargedToo) {
  recording.attr.exclude_kernel = 1;
  EXPECT_THAT(recording.read(in_middle(PERF_RECORD_MISC_KERNEL, 0)).functions,
              ElementsAre("middle", "outer", "_start"));
}

TEST_F(Rules, SkidWithoutRegistersFallsBackToTheCallchainAndThenToAStandIn) {
  recording.attr.exclude_kernel = 1;
  recording.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN;
  MadeSample skidded = in_kernel();
  for (const SeenSample& sample : {recording.read(skidded), recording.read_converted()}) {
    EXPECT_THAT(sample.functions, ElementsAre("[skid]"));
    EXPECT_FALSE(sample.ip);
  }
  skidded.callchain.insert(skidded.callchain.end(),
                           {PERF_CONTEXT_USER, recording.at("in_twin"), recording.at("after_twin")});
  EXPECT_THAT(recording.read(skidded).functions, ElementsAre("twin", "middle"));
}

TEST_F(Rules, RawShowsTheSkidAsItIs) {
  recording.attr.exclude_kernel = 1;
  const SeenSample sample = recording.read(in_kernel(), {.raw = true});
  EXPECT_EQ(sample.mode, Mode::kernel);
  EXPECT_EQ(sample.frames.size(), 5U);
  EXPECT_EQ(register_value(sample.intr_regs, "ip"), kKernelText + 16);
  EXPECT_EQ(sample.notes, Notes{});
}

TEST_F(Rules, TheAddressDecidesTheMode) {
  recording.attr.precise_ip = 1;
  const SeenSample user = recording.read(in_middle(PERF_RECORD_MISC_KERNEL, recording.at("in_middle")));
  EXPECT_EQ(user.mode, Mode::user);
  EXPECT_THAT(note_names(user.notes), ElementsAre("retagged"));

  MadeSample tagged_user = in_middle(PERF_RECORD_MISC_USER, kKernelText);
  tagged_user.user_regs->at("ip") = kKernelText;
  tagged_user.callchain = {PERF_CONTEXT_USER, recording.at("in_middle")};
  const SeenSample kernel = recording.read(tagged_user);
  EXPECT_EQ(kernel.mode, Mode::kernel);
  EXPECT_THAT(kernel.functions, ElementsAre("", "middle", "outer", "_start"));
  EXPECT_EQ(register_value(kernel.user_regs, "ip"), recording.at("in_middle"));
}

TEST_F(Rules, TheVsyscallPageIsUserCode) {
  recording.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID;
  const SeenSample sample = recording.read({.ip = 0xffffffffff600400});
  EXPECT_EQ(sample.mode, Mode::user);
  EXPECT_EQ(sample.stack_end, StackEnd::not_sampled);
}

TEST_F(Rules, BranchesAreTaggedByAddress) {
  recording.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  MadeSample sample = in_kernel();
  sample.branches = {recording.at("in_middle"), kKernelText, 0};
  EXPECT_THAT(recording.read(sample).branch_ends,
              ElementsAre(Pair(recording.at("in_middle"), Mode::user), Pair(kKernelText, Mode::kernel)));
}

TEST_F(Rules, BranchesInCallStackModeAreTheUserStack) {
  recording.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK;
  recording.attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
  constexpr std::uint64_t kCallBytes = 5;
  constexpr std::uint64_t kNoFramePointer = 0x3ff581e4da4d76b1;
  MadeSample sample = in_kernel();
  sample.callchain.insert(sample.callchain.end(), {PERF_CONTEXT_USER, recording.at("in_middle"), kNoFramePointer});
  sample.branches = {recording.at("after_middle") - kCallBytes, recording.at("middle"), 0,
                     recording.at("after_outer") - kCallBytes,  recording.at("outer"),  0};
  for (const SeenSample& seen : {recording.read(sample), recording.read_converted()}) {
    EXPECT_THAT(seen.functions, ElementsAre("", "", "middle", "outer", "_start"));
  }

  // twin has returned between the precise IP and the interrupt. The branches can be from either moment.
  recording.attr.precise_ip = 2;
  sample.misc = PERF_RECORD_MISC_USER;
  sample.ip = recording.at("in_twin");
  sample.callchain = {PERF_CONTEXT_USER, recording.at("after_twin"), kNoFramePointer};
  EXPECT_THAT(recording.read(sample).functions, ElementsAre("twin", "middle", "outer", "_start"));
  sample.branches.insert(sample.branches.begin(), {recording.at("after_twin") - kCallBytes, recording.at("twin"), 0});
  EXPECT_THAT(recording.read(sample).functions, ElementsAre("twin", "middle", "outer", "_start"));
}

TEST_F(Rules, RegistersThatAnNmiFakedAreAbsent) {
  MadeSample nmi = in_kernel();
  for (const char* name : {"ax", "bx", "r12", "r13", "r14", "r15"}) (*nmi.user_regs)[name] = UINT64_MAX;
  for (const SeenSample& sample : {recording.read(nmi), recording.read_converted()}) {
    EXPECT_EQ(register_value(sample.user_regs, "bx"), std::nullopt);
    EXPECT_EQ(register_value(sample.user_regs, "r15"), std::nullopt);
    EXPECT_EQ(register_value(sample.user_regs, "ax"), UINT64_MAX);
  }
}

TEST_F(Rules, ACompatTasksInterruptSetIsNativeInTheKernel) {
  MadeSample compat = in_kernel();
  compat.regs_abi = PERF_SAMPLE_REGS_ABI_32;
  compat.user_regs->at("sp") = 0xffd00000;
  for (const SeenSample& sample : {recording.read(compat), recording.read_converted()}) {
    EXPECT_EQ(sample.abi, Abi::x86_32);
    EXPECT_EQ(sample.user_regs->abi(), Abi::x86_32);
    EXPECT_EQ(register_value(sample.intr_regs, "r8"), 8U);
  }
}

TEST_F(Rules, TheAbiWordDecidesAndNotTheCodeSegment) {
  recording.attr.precise_ip = 1;
  MadeSample compat = in_middle(PERF_RECORD_MISC_USER, recording.at("in_middle"));
  compat.regs_abi = PERF_SAMPLE_REGS_ABI_32;
  compat.user_regs->at("sp") = 0xffd00000;
  EXPECT_EQ(recording.read(compat).abi, Abi::x86_32);
}

TEST_F(Rules, Vm86CodeIsAtSixteenTimesItsSegment) {
  const Slots real_mode{{"ip", 0x10}, {"cs", 0xc000}, {"sp", 0x100}, {"flags", 1 << 17}};
  for (const auto& [mode, ip] : {std::pair<std::uint16_t, std::uint64_t>{PERF_RECORD_MISC_USER, 0xc0010},
                                 {PERF_RECORD_MISC_KERNEL, kKernelText}}) {
    const SeenSample sample = recording.read(
        {.misc = mode, .ip = ip, .user_regs = real_mode, .regs_abi = PERF_SAMPLE_REGS_ABI_32, .stack = {1, 2}});
    EXPECT_EQ(sample.frames.back().address.value, 0xc0010U);
    EXPECT_THAT(note_names(sample.notes), ElementsAre("segmented"));
  }
}

TEST_F(Rules, AnOffsetIntoAnUnknownSegmentIsNotNamed) {
  MadeSample sample = in_kernel();
  sample.regs_abi = PERF_SAMPLE_REGS_ABI_32;
  sample.user_regs = Slots{{"ip", recording.at("in_middle")}, {"sp", 0xffd00000}, {"cs", 0x07}};
  const SeenSample seen = recording.read(sample);
  EXPECT_THAT(seen.functions, ElementsAre("", ""));
  EXPECT_THAT(note_names(seen.notes), ElementsAre("segmented"));
}

TEST_F(Rules, NoSegmentBaseIsAddedToAPreciseIp) {
  recording.attr.precise_ip = 1;
  const SeenSample sample =
      recording.read({.ip = recording.at("in_middle"),
                      .user_regs = Slots{{"ip", recording.at("in_middle")}, {"sp", 0xffd00000}, {"cs", 0x07}},
                      .regs_abi = PERF_SAMPLE_REGS_ABI_32});
  EXPECT_THAT(sample.functions, ElementsAre("middle"));
}

TEST_F(Rules, AGuestAddressGetsNoHostName) {
  MadeSample guest = in_middle(PERF_RECORD_MISC_GUEST_USER, recording.at("in_twin"));
  guest.intr_regs = in_kernel().intr_regs;
  for (const SeenSample& sample : {recording.read(guest), recording.read_converted()}) {
    EXPECT_THAT(sample.functions, ElementsAre("", "middle", "outer", "_start"));
    EXPECT_EQ(sample.frames[0].mode, Mode::guest_user);
    EXPECT_EQ(sample.frames[1].mode, Mode::user);
    EXPECT_FALSE(sample.user_regs || sample.intr_regs);
  }
}

TEST_F(Rules, AXenGuestWithoutRegistersStillGetsZeroedSetsOnRequest) {
  const SeenSample sample =
      recording.read({.misc = PERF_RECORD_MISC_GUEST_KERNEL, .ip = kKernelText}, {.guest = GuestPolicy::zero});
  EXPECT_THAT(note_names(sample.notes), ElementsAre("guest"));
  EXPECT_EQ(sample.frames[0].module, nullptr);
  EXPECT_EQ(register_value(sample.user_regs, "ip"), 0U);
  EXPECT_EQ(register_value(sample.intr_regs, "r15"), 0U);
}

}  // namespace
}  // namespace regprof::test
