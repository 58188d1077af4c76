#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

class RecordedAmidFaults : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "ordinary users may not use perf events";
  }

  RunResult record_swapped_plugins(const Arguments& more = {}) {
    const std::string source = "tests/programs/swapped_plugins.c";
    Arguments arguments{"record", "-o", data_, compile(source, {"-O2", "-g"})};
    for (const std::string name : {"first", "second"}) {
      output_of({"install", compile(source, {"-O2", "-shared", "-fPIC", "-DSPIN=" + name + "_spin"}), dir_ / name});
      arguments.push_back(dir_ / name);
    }
    arguments.insert(arguments.end(), more.begin(), more.end());
    return run_regprof(arguments);
  }

  /// How many samples are in the plugin `name`. Each must have its true caller.
  static int true_samples_in(const std::vector<ScriptSample>& samples, const std::string& name) {
    int count = 0;
    for (const ScriptSample& sample : samples) {
      if (!sample.has_function(name + "_spin")) continue;
      EXPECT_TRUE(sample.has_function("via_" + name)) << sample.user_stack();
      ++count;
    }
    return count;
  }

  TempDir dir_;
  std::string data_ = dir_ / "data";
};

TEST_F(RecordedAmidFaults, LibrariesThatShareAnAddressKeepTheirOwnNames) {
  const RunResult result = record_swapped_plugins();
  ASSERT_EQ(result.status, 0) << result.err;
  const std::vector<ScriptSample> samples = script_samples(data_);
  EXPECT_GT(true_samples_in(samples, "first"), 20);
  EXPECT_GT(true_samples_in(samples, "second"), 20);
}

TEST_F(RecordedAmidFaults, ATruncatedLibraryCostsOnlyItsOwnNames) {
  const RunResult result = record_swapped_plugins({"truncate"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_GT(true_samples_in(script_samples(data_), "second"), 20);
}

TEST_F(RecordedAmidFaults, TheCommandsOutputStaysOutOfARecordingOnStandardOutput) {
  const RunResult result =
      run({"sh", "-c", R"("$0" record -o - -- echo the-commands-own | cat > "$1")", regprof_path(), data_});
  EXPECT_NE(result.err.find("the-commands-own\n"), std::string::npos) << result.err;
  EXPECT_EQ(run_regprof({"script", "-i", data_}).status, 0);
}

TEST_F(RecordedAmidFaults, ASignalEndsTheWriteToAStalledReaderAndReachesTheCommand) {
  ASSERT_EQ(mkfifo(data_.c_str(), 0600), 0);
  const FileDescriptor reader(open(data_.c_str(), O_RDWR | O_CLOEXEC));
  ASSERT_GT(fcntl(reader.get(), F_SETPIPE_SZ, 4096), 0);
  Subprocess recorder({regprof_path(), "record", "-o", data_, "sh", "-c",
                       "trap 'echo ended; exit' TERM; echo ready; while :; do :; done"});
  ASSERT_TRUE(recorder.wait_for_output("ready"));
  kill(recorder.pid(), SIGTERM);
  const RunResult result = recorder.wait();
  EXPECT_EQ(result.status, 1);
  EXPECT_NE(result.err.find("its reader has stalled"), std::string::npos) << result.err;
  EXPECT_EQ(result.out, "ready\nended\n");
}

TEST_F(RecordedAmidFaults, ASignalEndsTheWaitForAFifosReader) {
  ASSERT_EQ(mkfifo(data_.c_str(), 0600), 0);
  Subprocess recorder({regprof_path(), "record", "-o", data_, "echo", "ran"});
  const auto is_waiting = [&] {
    const std::string place = read_file(fmt::format("/proc/{}/wchan", recorder.pid())).value_or("");
    return place.starts_with("wait_for_partner") || place.starts_with("fifo_open");
  };
  for (int tries = 0; tries < 1000 && !is_waiting(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  kill(recorder.pid(), SIGTERM);
  const RunResult result = recorder.wait();
  EXPECT_EQ(result.status, 128 + SIGTERM);
  EXPECT_EQ(result.out, "");
}

}  // namespace
}  // namespace regprof::test
