#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>
#include <thread>

#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

class LongRecording : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  }

  std::string copy_of(const std::string& name, const Arguments& flags) {
    std::filesystem::copy_file(compile("tests/programs/passing_code.c", flags), folder / name);
    return folder / name;
  }

  void start(Arguments options, const std::string& script) {
    options.insert(options.begin(), {regprof_path(), "record", "-o", file});
    options.insert(options.end(), {"--", "sh", "-c", script});
    recorder.emplace(options, RunOptions{.folder = folder.path()});
  }

  /// Waits until the recorder has the file mapped or open, or until it has not. False if that takes a minute.
  [[nodiscard]] bool comes_to_hold(const std::string& path, bool is_held) const {
    const std::string process = fmt::format("/proc/{}", recorder->pid());
    for (int attempt = 0; attempt < 1200; ++attempt) {
      std::string held = read_file(process + "/maps").value();
      std::error_code closed_meanwhile;
      for (const auto& entry : std::filesystem::directory_iterator(process + "/fd")) {
        held += std::filesystem::read_symlink(entry, closed_meanwhile);
      }
      if ((held.find(path) != std::string::npos) == is_held) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    return false;
  }

  /// The samples that are named rightly, with their line, in the file at `path`.
  std::ptrdiff_t finish_and_count_named(const std::string& path) {
    kill(recorder->pid(), SIGTERM);
    recorder->wait();
    return std::ranges::count_if(script_samples(file), [&](const ScriptSample& sample) {
      return !sample.frames.empty() && sample.frames[0].module == path && sample.frames[0].function == "passing_spin" &&
             sample.frames[0].line != 0 && sample.stack_end == "root";
    });
  }

  static constexpr const char* kAwaitProceed = "until [ -e proceed ]; do sleep 0.05; done";

  TempDir folder;
  std::string file = folder / "long.data";
  std::optional<Subprocess> recorder;
};

TEST_F(LongRecording, LetsGoOfADeletedProgramAndKeepsItsNames) {
  for (const char* build_id : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    const std::string program = copy_of("fresh", {"-O2", "-g", build_id});
    start({}, fmt::format("./fresh work; {}; rm fresh proceed; exec sleep 600", kAwaitProceed));
    ASSERT_TRUE(comes_to_hold(program, true));
    folder.write("proceed", "");
    EXPECT_TRUE(comes_to_hold(program, false));
    EXPECT_GT(finish_and_count_named(program), 5) << build_id;
    std::filesystem::remove(program);
  }
}

TEST_F(LongRecording, LetsGoOfALibraryThatALivingProcessUnloadedAndDeleted) {
  const std::string library = copy_of("plugin.so", {"-O2", "-g", "-shared", "-fPIC", "-DLIBRARY"});
  copy_of("host", {"-O2"});
  start({}, "exec ./host load " + library);
  ASSERT_TRUE(comes_to_hold(library, true));
  folder.write("proceed", "");
  ASSERT_TRUE(recorder->wait_for_output("done"));
  EXPECT_TRUE(comes_to_hold(library, false));
  EXPECT_GT(finish_and_count_named(library), 5);
}

TEST_F(LongRecording, OfCallsLetsGoOfADeletedProgramToo) {
  const std::string program = copy_of("fresh", {"-O2", "-g"});
  start({"--call", "passing_spin"},
        fmt::format("./fresh work; {}; rm fresh; while sleep 0.05; do :; done", kAwaitProceed));
  ASSERT_TRUE(comes_to_hold(program, true));
  // The thread that places probes holds it sooner than the one that names the call.
  ASSERT_TRUE(
      wait_for_samples(file, 1, [](const ScriptSample& sample) { return sample.has_function("passing_spin"); }));
  folder.write("proceed", "");
  EXPECT_TRUE(comes_to_hold(program, false));
  EXPECT_EQ(finish_and_count_named(program), 1);
}

TEST_F(LongRecording, KeepsADeletedProgramForAsLongAsItRuns) {
  const std::string library = copy_of("plugin.so", {"-O2", "-g", "-shared", "-fPIC", "-DLIBRARY"});
  const std::string host = copy_of("host", {"-O2"});
  start({}, "exec ./host load " + library);
  ASSERT_TRUE(comes_to_hold(library, true));
  std::filesystem::remove(host);
  folder.write("proceed", "");
  // The library shows that the recorder has looked for what it can let go of.
  ASSERT_TRUE(comes_to_hold(library, false));
  EXPECT_TRUE(comes_to_hold(host, true));
}

TEST_F(LongRecording, LetsGoOfAnIdleProgramAndKnowsItWhenItRunsAgain) {
  const std::string program = copy_of("again", {"-O2", "-g", "-Wl,--build-id=none"});
  start({}, fmt::format("./again work; {}; ./again work; echo done; exec sleep 600", kAwaitProceed));
  ASSERT_TRUE(comes_to_hold(program, true));
  ASSERT_TRUE(comes_to_hold(program, false));
  folder.write("proceed", "");
  ASSERT_TRUE(recorder->wait_for_output("done"));
  ASSERT_GT(finish_and_count_named(program), 10);

  std::set<std::uint32_t> pids;
  for (const ScriptSample& sample : script_samples(file)) {
    if (sample.has_function("passing_spin")) pids.insert(sample.pid);
  }
  EXPECT_EQ(pids.size(), 2U);
}

}  // namespace

}  // namespace regprof::test
