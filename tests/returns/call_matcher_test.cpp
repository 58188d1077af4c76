#include "capture/calls/returns/call_matcher.h"

#include <gmock/gmock.h>

namespace regprof::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Each hit comes one nanosecond after the one before, from 1.
class MadeUpHits : public testing::Test {
 protected:
  void hit(ProbePoint point, std::uint64_t sp, std::uint32_t return_address = 0x10, std::uint64_t result = 0) {
    ProbeHit made = thread_;
    made.tag.point = point;
    made.time_ns = ++now_ns_;
    made.sp = sp;
    made.registers_hash += sp;
    made.return_address = return_address;
    made.result = result;
    if (made.tag.is_entry()) return matcher_.enter(made, Record{.body = RawSample{}}, out_);
    matcher_.exit(made, out_);
  }
  void enter(std::uint64_t sp, std::uint32_t return_address = 0x10) { hit(ProbePoint::entry, sp, return_address); }
  void leave(std::uint64_t sp, std::uint32_t return_address = 0x10, std::uint64_t result = 0) {
    hit(ProbePoint::return_instruction, sp, return_address, result);
  }
  void be_goroutine(std::uint64_t goroutine, std::uint64_t stack_top) {
    thread_.tag.is_go = true;
    thread_.goroutine = goroutine;
    thread_.stack_top = stack_top;
  }

  const TimedCall& last() { return *std::get<RawSample>(out_.back().record.body).call; }
  /// Such as "1-4 returned"
  std::vector<std::string> ended() {
    std::vector<std::string> calls;
    for (const OwnedRecord& owned : std::exchange(out_, {})) {
      const TimedCall& call = *std::get<RawSample>(owned.record.body).call;
      calls.push_back(std::to_string(call.start_ns) + "-" + std::to_string(call.end_ns) + " " +
                      std::string(name(call.end)));
    }
    return calls;
  }

  ProbeHit thread_{.pid = 7, .tid = 8};
  std::uint64_t now_ns_ = 0;
  CallMatcher matcher_;
  Outbox out_;
};

TEST_F(MadeUpHits, ARecursionThatIsLeftHalfWayStillEndsItsOuterCall) {
  enter(900);
  enter(800, 0x20);
  enter(700, 0x20);
  leave(900);
  EXPECT_THAT(ended(), ElementsAre("1-4 returned"));
  matcher_.end_recording(9, out_);
  EXPECT_THAT(ended(), ElementsAre("3-4 never-returned", "2-4 never-returned"));
}

TEST_F(MadeUpHits, ACallWhosePlaceIsTakenNeverReturned) {
  enter(900);
  enter(900);
  leave(900);
  EXPECT_THAT(ended(), ElementsAre("1-2 never-returned", "2-3 returned"));
}

TEST_F(MadeUpHits, AReturnToAnotherCallerEndsNothing) {
  enter(900);
  leave(900, 0x20);
  matcher_.end_recording(9, out_);
  EXPECT_THAT(ended(), ElementsAre("1-9 still-running"));
}

TEST_F(MadeUpHits, AFiberReturnsOnAnotherThread) {
  enter(100);
  matcher_.see_thread(7, 8, 9000, ++now_ns_);
  thread_.tid = 9;
  leave(100);
  EXPECT_THAT(ended(), ElementsAre("1-3 returned"));
}

TEST_F(MadeUpHits, AChildThatReturnsFromForkEndsNothingOfItsParents) {
  enter(900);
  thread_.pid = thread_.tid = 20;
  leave(900);
  matcher_.end_thread(20, 20, 3, out_);
  EXPECT_THAT(ended(), IsEmpty());
  matcher_.end_thread(7, 8, 4, out_);
  EXPECT_THAT(ended(), ElementsAre("1-4 never-returned"));
}

TEST_F(MadeUpHits, AReturnAddressEndsOnlyACallThatHasJumped) {
  enter(900);
  hit(ProbePoint::return_address, 900);
  enter(900);
  hit(ProbePoint::jump, 900);
  hit(ProbePoint::return_address, 900);
  EXPECT_THAT(ended(), ElementsAre("1-3 never-returned", "3-5 returned"));
}

TEST_F(MadeUpHits, ACallThatJumpedToAnUnwatchedCallerIsNotSaidToHaveFailed) {
  hit(ProbePoint::entry_and_jump, 900);
  matcher_.end_process(7, 5, out_);
  EXPECT_THAT(ended(), ElementsAre("1-5 not-seen"));
}

TEST_F(MadeUpHits, TheTimeForWhichTheRecorderHeldAThreadIsInNoneOfItsCalls) {
  enter(900);
  hit(ProbePoint::entry_and_jump, 800);
  matcher_.note_hold(8, now_ns_ += 100);
  hit(ProbePoint::return_address, 800);
  leave(900);
  EXPECT_THAT(ended(), ElementsAre("102-103 returned", "101-104 returned"));
}

TEST_F(MadeUpHits, CallsThatTailCallThemselvesEndTogether) {
  enter(900);
  hit(ProbePoint::restart, 900);
  enter(900);
  leave(900);
  EXPECT_THAT(ended(), ElementsAre("3-4 returned", "1-4 returned"));
}

TEST_F(MadeUpHits, OnlyACallThatOverlapsALossHasNoDuration) {
  matcher_.note_loss({4, 5});
  enter(900);
  leave(900);
  enter(900);
  now_ns_ = 5;
  leave(900);
  enter(900);
  leave(900);
  EXPECT_THAT(ended(), ElementsAre("1-2 returned", "3-6 not-seen", "7-8 returned"));
}

TEST_F(MadeUpHits, AGoroutineKeepsItsCallsWhenItsStackMoves) {
  for (const bool knows_top : {true, false}) {
    now_ns_ = 0;
    be_goroutine(0xc000, knows_top ? 1000 : 0);
    enter(900);
    enter(800, 0x20);
    be_goroutine(0xc000, knows_top ? 5000 : 0);
    thread_.tid = 9;
    hit(ProbePoint::restart, 4800, 0x20);
    enter(4800, 0x20);
    leave(4800, 0x20);
    leave(4900);
    EXPECT_THAT(ended(), ElementsAre("2-5 returned", "1-6 returned")) << knows_top;
    EXPECT_TRUE(matcher_.is_empty());
  }
}

TEST_F(MadeUpHits, ABreakpointThatFiresAgainAfterGoHasPreemptedIsOneCall) {
  be_goroutine(0xc000, 0);
  thread_.registers_hash = 1;
  enter(900);
  enter(900);
  thread_.registers_hash = 2;
  enter(900);
  leave(900);
  EXPECT_THAT(ended(), ElementsAre("1-3 never-returned", "3-4 returned"));
}

TEST_F(MadeUpHits, AReturnThatFiresAgainDoesNotEndTheCallAroundIt) {
  be_goroutine(0xc000, 0);
  enter(900);
  enter(800);
  leave(800);
  leave(800);
  leave(900);
  EXPECT_THAT(ended(), ElementsAre("2-3 returned", "1-5 returned"));
}

TEST_F(MadeUpHits, AResultHasTheWidthAndSignOfItsType) {
  const auto result_as = [&](ResultType type, std::uint8_t bytes) {
    thread_.tag.result_type = type;
    thread_.tag.result_bytes = bytes;
    enter(900);
    leave(900, 0x10, 0x12345678'ffffff80);
    return last().result;
  };
  EXPECT_EQ(result_as(ResultType::signed_integer, 4), static_cast<std::uint64_t>(-128));
  EXPECT_EQ(result_as(ResultType::unsigned_integer, 1), 0x80U);
  EXPECT_EQ(result_as(ResultType::whole_register, 0), 0x12345678'ffffff80U);
  EXPECT_EQ(result_as(ResultType::none, 0), 0U);
  thread_.register_bytes = 4;
  EXPECT_EQ(result_as(ResultType::whole_register, 0), 0xffffff80U);
}

}  // namespace
}  // namespace regprof::test
