#include "query/chosen_calls.h"

#include "support/binaries.h"

namespace regprof::test {
namespace {

class MadeUpCalls : public testing::Test {
 protected:
  struct Made {
    std::uint32_t tid;
    TimedCall call;
  };

  static Made returned(std::uint32_t tid, std::uint64_t start_ns, std::uint64_t end_ns) {
    return {tid, {start_ns, end_ns, 0, CallEnd::returned, ResultType::whole_register}};
  }

  Sample sample_at(std::uint32_t tid, std::uint64_t time_ns) {
    raw_.tid = tid;
    Sample sample;
    sample.event = &event_;
    sample.raw = &raw_;
    sample.origin.time_ns = time_ns;
    sample.recording_times_calls = true;
    return sample;
  }

  void choose(const std::vector<Made>& calls) {
    calls_.emplace(query_).begin_recording(info_);
    for (const Made& made : calls) {
      Sample sample = sample_at(made.tid, made.call.end_ns);
      sample.call = made.call;
      calls_->add(sample);
    }
    calls_->choose(messages_.diagnostics);
  }
  bool keeps(std::uint32_t tid, std::uint64_t time_ns) {
    return calls_->side_of(sample_at(tid, time_ns)) == CallSide::chosen;
  }

  RecordingInfo info_;
  Event event_{.name = "handle", .role = EventRole::call};
  RawSample raw_{.pid = 1};
  Messages messages_;
  CallQuery query_;
  std::optional<ChosenCalls> calls_;
};

TEST_F(MadeUpCalls, OnlyTheCallsOwnThreadAndTimeAreKept) {
  query_.add_condition("duration >= 1.5us");
  choose({returned(1, 1200, 1300), returned(1, 1000, 2500), returned(2, 1000, 2499)});
  EXPECT_FALSE(keeps(1, 999));
  EXPECT_TRUE(keeps(1, 1250));
  EXPECT_TRUE(keeps(1, 2499));
  EXPECT_FALSE(keeps(1, 2501));
  EXPECT_FALSE(keeps(2, 1250));
}

TEST_F(MadeUpCalls, TheSlowestAreAShareRoundedUpOrANumber) {
  std::vector<Made> calls;
  for (std::uint64_t number = 1; number <= 100; ++number)
    calls.push_back(returned(1, 1000 * number, 1000 * number + 10 + number * 37 % 100));
  for (const auto& [text, count] : {std::pair("7%", 7U), {"0.1%", 1U}, {"3", 3U}, {"500 in handle", 100U}}) {
    query_.set_slowest(text);
    choose(calls);
    for (const Made& made : calls)
      EXPECT_EQ(keeps(1, made.call.start_ns + 1), *made.call.duration_ns() >= 110 - count) << text;
  }
}

TEST_F(MadeUpCalls, ACallThatNeverReturnedHasNoDurationButCanBeChosen) {
  const std::vector<Made> calls{returned(1, 10, 20), {1, {30, 90, 0, CallEnd::never_returned}}};
  query_.add_condition("!returned");
  choose(calls);
  EXPECT_TRUE(keeps(1, 50));
  EXPECT_FALSE(keeps(1, 15));
  query_ = {};
  query_.set_slowest("1");
  choose(calls);
  EXPECT_FALSE(keeps(1, 50));
  EXPECT_TRUE(keeps(1, 15));
  EXPECT_EQ(messages_.text, "--slowest leaves out 1 call with no known duration\n");
}

TEST_F(MadeUpCalls, BadQueriesAreRefused) {
  for (const char* text : {"", "0", "0%", "101%", "1.5", "-1", "nan%", "1%%", "5ms"})
    EXPECT_THROW(query_.set_slowest(text), UsageError) << text;
  EXPECT_THROW(query_.add_condition("duration > 5 apples"), UsageError);
  EXPECT_THROW(query_.add_condition("duration > 5xs"), UsageError);
  query_.add_condition("duration > 5ms in handel");
  EXPECT_THROW(query_.set_slowest("1% in other"), UsageError);
  EXPECT_THROW(choose({returned(1, 10, 20)}), UsageError);
  EXPECT_THROW(choose({}), Error);
}

}  // namespace
}  // namespace regprof::test
