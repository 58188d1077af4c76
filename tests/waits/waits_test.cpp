// Reasons, wakers and locks, on a program whose threads each wait in one known way.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <filesystem>

#include "base/text/text.h"
#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Waits : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_BPF(); }

  static std::string program(Arguments flags = {}) {
    flags.insert(flags.end(), {"-O2", "-g", "-pthread", "-Wl,-z,now"});
    return compile("tests/programs/waits.c", flags);
  }

  std::string record(const Arguments& arguments, const Arguments& wrapper = {}) {
    Arguments command = wrapper;
    command.insert(command.end(), {regprof_path(), "record", "-o", data_, "--off-cpu"});
    command.insert(command.end(), arguments.begin(), arguments.end());
    const RunResult result = run(command);
    EXPECT_EQ(result.status, 0) << result.err;
    return result.err;
  }

  std::string read(Arguments arguments) {
    arguments.insert(arguments.end(), {"-i", data_});
    return regprof_output(arguments);
  }

  /// By thread name, its last wait that is no wait for a CPU and has `function` on its stack.
  json last_wait(std::string_view comm, std::string_view function) {
    if (lines_.empty()) lines_ = read({"script", "--format", "jsonl", "--off-cpu"});
    json last;
    for (const std::string_view line : lines_of(lines_)) {
      const json sample = json::parse(line);
      const json& reason = sample["wait"]["reason"];
      const bool is_blocked =
          reason != "preempted" && reason != "runnable" && sample["labels"].value("lock", "") != "[kernel lock]";
      if (sample["comm"] == comm && is_blocked && has_function(sample, function)) last = sample;
    }
    EXPECT_FALSE(last.is_null()) << comm << " never waited in " << function;
    return last;
  }

  static bool has_function(const json& stack, std::string_view function) {
    if (!stack.contains("frames")) return false;
    const json& frames = stack["frames"];
    return std::any_of(frames.begin(), frames.end(), [&](const json& frame) { return frame["function"] == function; });
  }

  void expect_reasons() {
    EXPECT_EQ(last_wait("first", "lookup")["wait"]["reason"], "lock");
    EXPECT_EQ(last_wait("reader", "read_table")["wait"]["reason"], "lock");
    EXPECT_EQ(last_wait("pool", "take_work")["wait"]["reason"], "condition");
    EXPECT_EQ(last_wait("own", "wait_on_own_word")["wait"]["reason"], "futex");
    EXPECT_EQ(last_wait("pipe", "read_pipe")["wait"]["reason"], "io");
    EXPECT_EQ(last_wait("poller", "poll_for_input")["wait"]["reason"], "poll");
    EXPECT_EQ(last_wait("boss", "nap")["wait"]["reason"], "sleep");
    EXPECT_EQ(last_wait("first", "lookup")["labels"]["lock"], "cache_lock");
    EXPECT_EQ(last_wait("reader", "read_table")["labels"]["lock"], "table_lock");
  }

  void expect_waker(std::string_view comm, std::string_view function, std::string_view waker_comm,
                    std::string_view waker_function) {
    json waker = last_wait(comm, function)["wait"]["waker"];
    EXPECT_EQ(waker["comm"], waker_comm) << comm;
    EXPECT_EQ(waker["stack_end"], "root") << comm;
    EXPECT_TRUE(has_function(waker, waker_function)) << comm << ": " << waker;
  }

  void expect_wakers() {
    expect_waker("first", "lookup", "boss", "refresh_cache");
    expect_waker("reader", "read_table", "boss", "grow_table");
    expect_waker("pool", "take_work", "boss", "give_work");
    expect_waker("poller", "poll_for_input", "boss", "send_byte");
    expect_waker("pipe", "read_pipe", "child", "send_from_child");
    EXPECT_EQ(last_wait("boss", "nap")["wait"]["waker"], nullptr) << "a timer's interrupt is no thread";
  }

  TempDir folder_;
  std::string data_ = folder_ / "data";
  std::string lines_;
};

TEST_F(Waits, HaveTheirReasonsAndWakersAfterTheProgramIsDeleted) {
  std::filesystem::copy_file(program(), folder_ / "waits");
  record({folder_ / "waits"});
  std::filesystem::remove(folder_ / "waits");
  expect_reasons();
  expect_wakers();
}

TEST_F(Waits, OfA32BitProgramHaveTheSame) {
  REQUIRE_X86_MACHINE();
  record({program({"-m32"})});
  expect_reasons();
  expect_wakers();
}

TEST_F(Waits, InAPidNamespaceHaveTheSame) {
  REQUIRE_NAMESPACES();
  record({program()}, {"unshare", "--pid", "--fork", "--mount-proc"});
  expect_wakers();
}

TEST_F(Waits, ThatBeganBeforeTheRecordingHaveTheSameAndAStrangerHasNoStack) {
  REQUIRE_KERNEL("6.1");
  Subprocess server({program(), "hold"});
  ASSERT_TRUE(server.wait_for_output("ready"));
  Subprocess recorder({regprof_path(), "record", "-o", data_, "--off-cpu", "-p", std::to_string(server.pid())});
  ASSERT_TRUE(recorder.wait_for_output("regprof: recording"));
  ASSERT_TRUE(wait_for_samples(data_, 1, [](const ScriptSample& sample) { return sample.comm == "poller"; }));
  kill(server.pid(), SIGUSR1);
  ASSERT_EQ(recorder.wait().status, 0);
  expect_reasons();
  expect_wakers();
  json waker = last_wait("boss", "sigwait")["wait"]["waker"];
  EXPECT_EQ(waker["pid"], getpid());
  EXPECT_EQ(waker["frames"], json::array());
}

TEST_F(Waits, WithoutBpfHaveReasonsAndSayThatTheyLackWakers) {
  EXPECT_THAT(record({"--capture", "perf", "-F", "99", program()}), HasSubstr("waits lack the threads that woke them"));
  expect_reasons();
  EXPECT_EQ(last_wait("first", "lookup")["wait"]["waker"], nullptr);
}

TEST_F(Waits, ForALockAreReportedWithItsWaitersAndItsHolder) {
  record({"--user-regs", program()});
  const json report = json::parse(read({"report", "--by", "lock", "--json"}));
  const json& lock = report.at("events").at(0).at("entries").at(0);
  EXPECT_EQ(lock.at("name"), "cache_lock");
  EXPECT_GE(lock.at("self_weight"), 3 * 290'000'000U);
  EXPECT_EQ(lock.at("waiters").at(0).at("function"), "lookup");
  // It woke only one of the three.
  EXPECT_EQ(lock.at("holders").at(0).at("function"), "refresh_cache");
  EXPECT_THAT(read({"report"}), ContainsRegex("cache_lock\n.*waited in +lookup\n.*held by +refresh_cache\n"));

  const std::string holders = read({"export", "--format", "folded", "--wakers", "--label", "lock=table_lock"});
  EXPECT_THAT(holders, HasSubstr(";main;grow_table;"));
  EXPECT_THAT(holders, Not(HasSubstr("read_table")));
  EXPECT_THAT(holders, HasSubstr(";main;interrupt;"));
  EXPECT_THAT(read({"report", "--by", "lock"}), Not(HasSubstr("interrupt"))) << "a signal wakes, but releases nothing";

  const std::string busy =
      read({"export", "--format", "folded", "--no-idle", "--label", "wait=condition", "--label", "wait=io"});
  EXPECT_THAT(busy, HasSubstr(";read_pipe;"));
  EXPECT_THAT(busy, Not(HasSubstr(";take_work;")));
}

TEST_F(Waits, WeighTheirValuesByTimeUnderTheFunctionsThatWaited) {
  REQUIRE_X86_MACHINE();
  record({"--user-regs", program()});
  const json values =
      json::parse(read({"values", "--value", "di", "--as", "symbol", "--label", "wait=lock", "--json"}));
  const json& first = values.at("values").at(0);
  EXPECT_EQ(first.at("text"), "cache_lock");
  EXPECT_GE(first.at("weight"), 3 * 290'000'000U);
  EXPECT_EQ(first.at("callers"), json({{"lookup", first.at("count")}}));
  EXPECT_THAT(read({"values", "--value", "di", "--function", "read_table", "--skip-callers", "1"}),
              HasSubstr("run_waiter"));
}

TEST_F(Waits, OfThreadsThatShareACpuArePreemptions) {
  const std::string spin = "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done";
  const std::string cpu = std::to_string(sched_getcpu());
  record({"taskset", "-c", cpu, "sh", "-c", "(" + spin + ") & (" + spin + ") & wait"});
  const json report = json::parse(read({"report", "--by", "wait", "--json", "--no-idle"}));
  EXPECT_EQ(report.at("events").at(0).at("entries").at(0).at("name"), "preempted");
}

}  // namespace
}  // namespace regprof::test
