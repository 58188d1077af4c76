#include "capture/session/live_session.h"

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <thread>

#include "capture/events/kernel_access.h"
#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"
#include "support/subprocess.h"

namespace regprof {
namespace {

/// What a process faults while it starts.
constexpr std::uint64_t kMostStartUpFaults = 500;

struct Tally {
  std::uint64_t samples = 0;
  std::uint64_t lost = 0;
  std::uint64_t heartbeats = 0;
  std::uint64_t out_of_order = 0;
  std::size_t deepest_stack = 0;
  std::set<std::size_t> stack_sizes;
  std::map<std::uint32_t, std::map<std::uint64_t, int>> by_thread_and_ip;
};

Tally read_all(LiveSession& session) {
  Tally tally;
  std::uint64_t last_ns = 0;
  while (const Record* record = session.next()) {
    tally.out_of_order += record->origin.time_ns < last_ns;
    last_ns = record->origin.time_ns.value();
    tally.heartbeats += std::holds_alternative<Heartbeat>(record->body);
    if (const auto* lost = std::get_if<LostRecord>(&record->body)) tally.lost += lost->count;
    if (const auto* sample = std::get_if<RawSample>(&record->body)) {
      ++tally.samples;
      ++tally.by_thread_and_ip[sample->tid][sample->ip];
      tally.stack_sizes.insert(sample->user_stack.size());
      tally.deepest_stack = std::max(tally.deepest_stack, sample->user_stack.size());
    }
  }
  return tally;
}

class Session : public testing::TestWithParam<CaptureKind> {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !test::users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
    if (GetParam() == CaptureKind::bpf && !test::may_capture_by_bpf()) GTEST_SKIP() << "needs root, and BPF";
  }

  static test::Arguments target(test::Arguments arguments) {
    arguments.insert(arguments.begin(), test::compile("tests/programs/capture_target.c", {"-O2", "-pthread"}));
    return arguments;
  }

  static CaptureOptions launching(const test::Arguments& arguments) {
    return {.target = {.command = target(arguments)}, .events = {"cpu-clock"}, .kind = GetParam()};
  }

  static CaptureOptions counting_faults(const std::string& count) {
    CaptureOptions options = launching({"faults", count});
    options.events = {"page-faults:u"};
    options.period = 1;
    return options;
  }

  Tally record(const CaptureOptions& options) {
    LiveSession session(options, diagnostics_);
    session.start();
    return read_all(session);
  }

  Diagnostics diagnostics_;
};

TEST_P(Session, DeliversManyProcessesInTimeOrder) {
  const Tally tally = record(launching({"forks", "100"}));
  EXPECT_EQ(tally.out_of_order, 0U);
  EXPECT_GE(tally.by_thread_and_ip.size(), 50U);
}

TEST_P(Session, KeepsAFixedPeriodOfASoftwareEvent) {
  CaptureOptions options = counting_faults("5000");
  options.period = 100;
  const Tally tally = record(options);
  EXPECT_NEAR(static_cast<double>(tally.samples + tally.lost), 50, 6);
}

TEST_P(Session, CountsEachSampleThatATinyRingLosesOnce) {
  // Earlier kernels do not count the last losses.
  REQUIRE_KERNEL("6.0");
  CaptureOptions options = counting_faults("50000");
  options.ring_bytes = 32 << 10;
  const Tally tally = record(options);
  EXPECT_GT(tally.lost, 0U);
  EXPECT_GE(tally.samples + tally.lost, 50'000U);
  EXPECT_LE(tally.samples + tally.lost, 50'000 + kMostStartUpFaults);
}

TEST_P(Session, ShortensStacksBeforeItLosesSamplesToASlowConsumer) {
  CaptureOptions options = launching({"deep", "40"});
  options.queue_bytes = 2 << 20;
  LiveSession session(options, diagnostics_);
  session.start();
  ASSERT_EQ(session.wait(), 0);
  const Tally tally = read_all(session);
  EXPECT_GT(tally.deepest_stack, 40'000U);
  EXPECT_TRUE(tally.stack_sizes.contains(8192));
  EXPECT_GT(tally.samples, options.queue_bytes / 40'000 * 2);
}

TEST_P(Session, CountsWhatAFullQueueLoses) {
  // Earlier kernels do not count the last losses.
  REQUIRE_KERNEL("6.0");
  CaptureOptions options = counting_faults("20000");
  options.queue_bytes = 256 << 10;
  LiveSession session(options, diagnostics_);
  session.start();
  ASSERT_EQ(session.wait(), 0);
  const Tally tally = read_all(session);
  EXPECT_LT(tally.samples, 1000U);
  EXPECT_GE(tally.samples + tally.lost, 20'000U);
  EXPECT_LE(tally.samples + tally.lost, 20'000 + kMostStartUpFaults);
}

TEST_P(Session, RecordsThreadsThatAreBornDuringTheAttachOnce) {
  const test::Subprocess relay(target({"relay", "20"}));
  ASSERT_TRUE(relay.wait_for_output("ready"));
  CaptureOptions options = counting_faults("");
  options.target = {.pids = {static_cast<std::uint32_t>(relay.pid())}};
  options.stack_bytes = 256;
  options.duration = std::chrono::milliseconds(600);
  int complete_threads = 0;
  for (const auto& [tid, by_ip] : record(options).by_thread_and_ip) {
    for (const auto& [ip, count] : by_ip) {
      EXPECT_LE(count, 20) << "thread " << tid;
      complete_threads += count == 20;
    }
  }
  EXPECT_GT(complete_threads, 10);
}

TEST_P(Session, BeatsWhileTheTargetIsIdleAndEndsOnRequest) {
  CaptureOptions options = launching({});
  options.target.command = {"sleep", "1000"};
  LiveSession session(options, diagnostics_);
  session.start();
  for (int heartbeats = 0; heartbeats < 3;) heartbeats += std::holds_alternative<Heartbeat>(session.next()->body);
  std::thread([&] { session.stop(); }).join();
  read_all(session);
  EXPECT_EQ(session.wait(), 0);
}

TEST_P(Session, SamplesNothingDuringTheDelay) {
  CaptureOptions options = launching({"spin", "50"});
  options.delay = std::chrono::minutes(10);
  EXPECT_EQ(record(options).samples, 0U);
}

TEST_P(Session, NeverRunsACommandThatWasNotStarted) {
  const test::TempDir folder;
  CaptureOptions options = launching({});
  options.target.command = {"touch", folder / "ran"};
  LiveSession(options, diagnostics_).stop();
  EXPECT_NE(access((folder / "ran").c_str(), F_OK), 0);
}

INSTANTIATE_TEST_SUITE_P(, Session, testing::Values(CaptureKind::perf, CaptureKind::bpf),
                         [](const auto& kind) { return kind.param == CaptureKind::bpf ? "bpf" : "perf"; });

}  // namespace
}  // namespace regprof
