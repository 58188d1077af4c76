// No failure, repetition or race of pushes may change a total. Merges are stopped, so every duplicate row stays.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "base/text/text.h"
#include "fleet/servers.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

bool inserts_into(const HttpMessage& request, std::string_view table) {
  return request.has(fmt::format(".{}%20FORMAT", table));
}

class ExactlyOnce : public WithClickHouse {
 protected:
  void SetUp() override {
    WithClickHouse::SetUp();
    if (IsSkipped()) return;
    push(first_);
    server_.sql("SYSTEM STOP MERGES");
  }

  RunResult push_through(const MockServer::Answer& proxy, const std::string& file, const Arguments& more = {}) {
    const MockServer mock(proxy);
    Arguments arguments{"push", "clickhouse://" + mock.authority() + "/profiles", file};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return run_regprof(arguments);
  }

  void expect_both_once() {
    EXPECT_EQ(samples_in(url_), samples_in(first_) + samples_in(second_));
    EXPECT_EQ(folded_stacks(url_), folded_stacks(first_, {"-i", second_}));
    EXPECT_EQ(json_of({"info", "-i", url_})["recordings"], 2);
  }

  std::string count(std::string_view table) {
    return server_.sql(fmt::format("SELECT count() FROM profiles.{}", table));
  }

  std::string first_ = fixture("format-1.data");
  std::string second_ = fixture("format-1/registers.data");
};

TEST_F(ExactlyOnce, APushThatDiesHalfWayCountsNothing) {
  for (const char* fatal : {"frames", "stacks", "sums", "recordings"}) {
    const auto proxy = [&](const HttpMessage& request) {
      return inserts_into(request, fatal) ? http_answer(401) : server_.forward(request);
    };
    // Each try has other labels, so the rows that it leaves are not those of the push that succeeds.
    EXPECT_EQ(push_through(proxy, second_, {"--label", std::string("try=") + fatal}).status, 1) << fatal;
    EXPECT_EQ(samples_in(url_), samples_in(first_)) << fatal;
  }
  push(second_);
  expect_both_once();
}

TEST_F(ExactlyOnce, ARetryAfterALostAnswerAddsNothing) {
  std::set<std::string> lost;
  const auto proxy = [&](const HttpMessage& request) {
    const std::string answer = server_.forward(request);
    const bool is_lost = (inserts_into(request, "sums") || inserts_into(request, "recordings")) &&
                         lost.insert(request.head.substr(0, request.head.find('\r'))).second;
    return is_lost ? "" : answer;
  };
  EXPECT_EQ(push_through(proxy, second_).status, 0);
  EXPECT_EQ(lost.size(), 2);
  expect_both_once();
}

TEST_F(ExactlyOnce, EveryRequestMayArriveTwice) {
  const auto proxy = [&](const HttpMessage& request) {
    server_.forward(request);
    return server_.forward(request);
  };
  EXPECT_EQ(push_through(proxy, second_).status, 0);
  EXPECT_EQ(count("recordings"), "3");
  expect_both_once();
}

TEST_F(ExactlyOnce, TwoMachinesMayPushOneFileAtTheSameMoment) {
  // The other's push comes after this one has found the store to lack the file. Its copy has another date and label.
  const std::string copy = fixture_ending_at(files_, "format-1/registers.data", 1'700'000'000);
  const auto proxy = [&](const HttpMessage& request) {
    if (inserts_into(request, "sums")) push(copy, {"--label", "from=elsewhere"});
    return server_.forward(request);
  };
  EXPECT_EQ(push_through(proxy, second_).status, 0);
  EXPECT_EQ(count("recordings"), "3");
  expect_both_once();
}

TEST_F(ExactlyOnce, PushingAgainUnderAnyNameWritesNoRow) {
  const auto all_counts = [&] { return count("names") + " " + count("stacks") + " " + count("sums"); };
  const std::string before = all_counts();
  const std::string renamed = fixture_ending_at(files_, "format-1.data", 1'700'000'000);
  const std::string rewritten = files_ / "rewritten.data";
  regprof_output({"export", "-i", first_, "--format", "perf", "-o", rewritten});
  EXPECT_THAT(run_regprof({"push", url_, first_, renamed}).err, HasSubstr("already had 2 recordings"));
  EXPECT_EQ(all_counts(), before);
  EXPECT_THAT(run_regprof({"push", url_, rewritten}).err, HasSubstr("already had 1 recording"));
  EXPECT_EQ(count("recordings"), "1");
}

TEST_F(ExactlyOnce, AWholeFileTakesThePlaceOfItsFirstHalf) {
  second_ = fixture("format-1/killed.data");
  const std::string half = files_ / "half.data";
  regprof_output({"export", "-i", second_, "--to", "50ms", "-o", half});
  ASSERT_GT(samples_in(half), 0);
  ASSERT_LT(samples_in(half), samples_in(second_));
  push(half);
  EXPECT_EQ(samples_in(url_), samples_in(first_) + samples_in(half));
  push(second_);
  push(half);
  expect_both_once();
}

TEST_F(ExactlyOnce, LostRowsAreReportedAndPushingAgainMendsThem) {
  server_.sql("TRUNCATE TABLE profiles.names");
  const RunResult nameless = run_regprof({"report", "-i", url_});
  EXPECT_THAT(nameless.err, HasSubstr("lacks some names or stacks"));
  EXPECT_THAT(nameless.out, HasSubstr("[missing from the store]"));
  server_.sql("TRUNCATE TABLE profiles.sums");
  EXPECT_THAT(run_regprof({"report", "-i", url_}).err, HasSubstr("lacks some rows of 1 recording"));

  push(first_);
  EXPECT_EQ(run_regprof({"report", "-i", url_}).err, "");
  EXPECT_EQ(folded_stacks(url_), folded_stacks(first_));
}

TEST(Cluster, CopiesOnTwoShardsCountOnceAndALostShardIsAnError) {
  REQUIRE_CLICKHOUSE();
  REQUIRE_REAL_SERVER();
  std::array<ClickHouse, 2> shards{ClickHouse(0, {0, 1}), ClickHouse(1, {0, 1})};
  for (ClickHouse& shard : shards) {
    shard.start();
    regprof_output({"push", shard.url(), "--cluster", "fleet"});
  }
  const std::string first = fixture("format-1.data");
  const std::string second = fixture("format-1/registers.data");
  regprof_output({"push", shards[0].url(), first, "--label", "zone=a"});
  regprof_output({"push", shards[1].url(), second, "--label", "zone=b"});
  for (const ClickHouse& shard : shards) EXPECT_NE(shard.sql("SELECT count() FROM profiles_local.frames"), "0");

  // As after a change of the shards' weights.
  for (const ClickHouse& shard : shards) {
    for (const char* table : {"sums", "recordings", "stacks"})
      shard.sql(fmt::format("INSERT INTO profiles_local.{0} SELECT * FROM profiles.{0}", table));
  }
  EXPECT_EQ(folded_stacks(shards[0].url()), folded_stacks(first, {"-i", second}));
  EXPECT_EQ(folded_stacks(shards[1].url(), {"--label", "zone=a"}), folded_stacks(first));
  EXPECT_EQ(json_of({"info", "-i", shards[0].url()})["labels"]["zone"].size(), 2);

  shards[1].kill();
  const RunResult partial = run_regprof({"report", "-i", shards[0].url()});
  EXPECT_EQ(partial.status, 1);
  EXPECT_THAT(partial.err, HasSubstr("Check that all shards run"));
}

using Schema = WithClickHouse;

TEST_F(Schema, ThePrintedStatementsMakeAStoreThatIsNotTakenForAnother) {
  EXPECT_THAT(run_regprof({"push", url_ + "_other", "--cluster", "typo"}).err, HasSubstr("Check the cluster's name"));
  const std::string statements = regprof_output({"push", url_, "--print-schema"});
  for (const std::string_view statement : lines_of(statements)) server_.sql(std::string(statement));
  EXPECT_EQ(json_of({"info", "-i", url_})["recordings"], 0);
  EXPECT_THAT(run_regprof({"push", url_, "--cluster", "fleet"}).err, HasSubstr("was made for a single server"));
}

TEST(Cluster, OfOneServerReadsAndExpires) {
  REQUIRE_CLICKHOUSE();
  ClickHouse server(0, {0});
  server.start();
  const std::string file = fixture("format-1.data");
  regprof_output({"push", server.url(), "--cluster", "fleet", file, "--label", "zone=a"});
  EXPECT_EQ(folded_stacks(server.url(), {"--label", "zone=a"}), folded_stacks(file));
  regprof_output({"push", server.url(), "--expire", "2100-01-01"});
  EXPECT_TRUE(eventually([&] { return server.sql("SELECT count() FROM profiles.sums") == "0"; }));
}

}  // namespace
}  // namespace regprof::test
