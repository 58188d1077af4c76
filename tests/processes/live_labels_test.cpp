#include <gmock/gmock.h>
#include <signal.h>

#include <filesystem>
#include <thread>

#include "base/text/dates.h"
#include "base/text/text.h"
#include "processes/made_file.h"
#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

/// The program runs until the recording has shown what a test waits for, so no stall can change the result.
class LiveLabels : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_ROOT(); }

  [[nodiscard]] Arguments record(const Arguments& more) const {
    Arguments arguments{regprof_path(), "record", "-o", data, "-e", "page-faults:u", "-c", "1", "--capture", "perf"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
  }
  [[nodiscard]] bool wait_for_label(const std::string& key, const std::string& value) const {
    return wait_for_samples(data, 1, [&](const ScriptSample& sample) {
      return sample.labels.contains(key) && sample.labels.at(key) == value;
    });
  }
  /// The labels of the last sample of a target that already runs.
  [[nodiscard]] std::map<std::string, std::string> labels_with(const Arguments& target) const {
    std::filesystem::remove(data);
    Subprocess recorder(record(target));
    EXPECT_TRUE(recorder.wait_for_output("recording"));
    EXPECT_TRUE(wait_for_samples(data, 1, [](const ScriptSample&) { return true; }));
    kill(recorder.pid(), SIGTERM);
    recorder.wait();
    return script_samples(data).back().labels;
  }

  TempDir folder;
  RunOptions in_folder{.folder = folder.path()};
  std::string data = folder / "r.data";
  std::string program = compile("tests/programs/titled.c", {"-O1", "-g"});
};

TEST_F(LiveLabels, ACommandsProcessesHaveTheirArgumentsAndThenTheirTitles) {
  const std::uint64_t before_ns = date_now_ns();
  Subprocess recorder(record({"sh", "-c", R"("$0" a.cpp & "$0" b.cpp; wait)", program}), in_folder);
  ASSERT_TRUE(recorder.wait_for_output("recording"));
  ASSERT_TRUE(wait_for_label("cmdline", program + " a.cpp"));
  ASSERT_TRUE(wait_for_label("cmdline", program + " b.cpp"));
  EXPECT_THAT(regprof_output({"report", "-i", data, "--by", "process"}), HasSubstr("Command line"));
  folder.write("retitle", "");
  ASSERT_TRUE(wait_for_label("cmdline", "titled: worker"));
  folder.write("stop", "");
  ASSERT_EQ(recorder.wait().status, 0);

  const std::string chosen = folder / "chosen.data";
  regprof_output({"export", "--format", "perf", "-i", data, "-o", chosen, "--label", "cmdline=" + program + " a.cpp"});
  EXPECT_THAT(regprof_output({"report", "-i", chosen, "--by", "label:cmdline"}), HasSubstr("a.cpp"));
  EXPECT_EQ(read_file(chosen).value().find(program + " b.cpp"), std::string::npos);

  const auto info = nlohmann::json::parse(regprof_output({"info", "--json", "-i", data}));
  EXPECT_GE(info["first_date_ns"], before_ns);
  EXPECT_LE(info["last_date_ns"], date_now_ns());
  EXPECT_LT(info["records"]["COMM"], 20) << "a label is stated when it changes, and not for each sample";

  REQUIRE_PROGRAM("perf");
  const std::string by_perf =
      output_of({"perf", "script", "-f", "-i", data, "-G", "-F", "comm,tod"}, {.environment = {"TZ=UTC"}});
  const std::vector<ScriptSample> samples = script_samples(data);
  const std::vector<std::string_view> lines = lines_of(by_perf);
  ASSERT_EQ(lines.size(), samples.size());
  std::string_view last = lines.back();
  EXPECT_EQ(take_word(last), samples.back().comm);
  EXPECT_EQ(parse_date(std::string(last) + "Z", 0) / 1000, info["last_date_ns"].get<std::uint64_t>() / 1000);
}

TEST_F(LiveLabels, ARunningProcessKeepsItsArgumentsToItselfUnlessAsked) {
  const Subprocess server({program, "--password=hunter2"}, in_folder);
  ASSERT_TRUE(server.wait_for_output("ready"));
  const std::string pid = std::to_string(server.pid());
  EXPECT_THAT(labels_with({"-p", pid}), testing::IsEmpty());
  EXPECT_THAT(labels_with({"-p", pid, "--cmdlines"}),
              testing::ElementsAre(testing::Pair("cmdline", program + " --password=hunter2")));
}

TEST_F(LiveLabels, ACgroupsSamplesSayWhereTheyRan) {
  const std::string parent = writable_cgroup();
  if (parent.empty()) GTEST_SKIP() << "cannot make a cgroup";
  const std::string unit = "regprof-test-" + std::to_string(getpid()) + ".service";
  const std::string container = parent + "/" + unit + "/" + std::string(64, 'c');
  std::filesystem::create_directories(container);
  Subprocess server({"sh", "-c", R"(echo $$ >"$1/cgroup.procs"; exec "$0" secret)", program, container}, in_folder);
  ASSERT_TRUE(server.wait_for_output("ready"));
  std::map<std::string, std::string> labels = labels_with({"-G", parent + "/" + unit});
  EXPECT_EQ(labels_with({"-G", container, "--label", "host=named"})["host"], "named");
  kill(server.pid(), SIGKILL);
  server.wait();
  rmdir(container.c_str());
  rmdir((parent + "/" + unit).c_str());

  EXPECT_EQ(labels["host"], trim(output_of({"uname", "-n"})));
  EXPECT_EQ(labels["unit"], unit);
  EXPECT_EQ(labels["container"], "cccccccccccc");
  EXPECT_THAT(container, testing::EndsWith(labels.at("cgroup")));
  EXPECT_FALSE(labels.contains("cmdline"));
}

TEST_F(LiveLabels, EachRotatedFileStatesThemAgainAndAnnotateSumsTheFolder) {
  data = folder / "profiles/";
  Subprocess recorder(record({"--rotate", "100ms", program, "x"}), in_folder);
  ASSERT_TRUE(recorder.wait_for_output("recording"));
  ASSERT_TRUE(
      wait_for_samples(data, 100, [](const ScriptSample& sample) { return sample.has_function("work_until"); }));
  while (std::ranges::distance(std::filesystem::directory_iterator(data)) < 3)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  kill(recorder.pid(), SIGTERM);
  recorder.wait();

  std::size_t in_loop = 0;
  for (const ScriptSample& sample : script_samples(data)) {
    ASSERT_TRUE(sample.labels.contains("cmdline"));
    in_loop += !sample.frames.empty() && sample.frames.front().function == "work_until" ? 1U : 0U;
  }
  const auto annotated = nlohmann::json::parse(regprof_output({"annotate", "work_until", "--json", "-i", data}));
  ASSERT_EQ(annotated["functions"].size(), 1U);
  EXPECT_EQ(annotated["functions"][0]["samples"], in_loop);
}

}  // namespace
}  // namespace regprof::test
