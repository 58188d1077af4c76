#include <fstream>

#include "commands/audited.h"

namespace regprof::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Subprocesses : public Audited {
 protected:
  using CountByPid = std::map<std::uint32_t, int>;

  void start_family(const std::string& kind) {
    family_.emplace(Arguments{program("tests/programs/family.c", {"-O2", "-Wl,-z,now"}), kind},
                    RunOptions{.folder = folder_.path()});
    ASSERT_TRUE(family_->wait_for_output("ready"));
  }
  std::string first_pid() const { return std::to_string(family_->pid()); }

  /// Records until the whole family has worked. Returns the messages.
  std::string record_family(Arguments arguments) {
    arguments.insert(arguments.begin(), {"record", "-o", data_});
    arguments.insert(arguments.end(), {"--", "sh", "-c", ": >go; until [ -e done ]; do sleep 0.02; done"});
    std::ofstream(folder_ / "attaching").close();
    const RunResult result = run_regprof(arguments, {.folder = folder_.path()});
    EXPECT_EQ(result.status, 0) << result.err;
    return result.err;
  }

  /// `each` for every process, by the family's own word.
  CountByPid whole_family(int each) {
    std::filesystem::remove(folder_ / "done");
    std::istringstream lines(family_->wait().out);
    CountByPid counts;
    for (std::uint32_t pid = 0; lines >> pid;) counts[pid] = each;
    return counts;
  }

  CountByPid samples_in_work() const {
    CountByPid counts;
    for (const ScriptSample& sample : script_samples(data_)) {
      if (!sample.frames.empty() && sample.frames.front().function == "work") ++counts[sample.pid];
    }
    return counts;
  }

  static Arguments faults_of(const std::string& pids, const Arguments& more = {}) {
    Arguments arguments{"-e", "page-faults:u", "-c", "1", "--call-graph", "none", "-m", "4M", "-p", pids};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
  }

  std::optional<Subprocess> family_;
};

TEST_F(Subprocesses, AreLeftOutWithAWarningThatNamesTheFlag) {
  start_family("tree");
  EXPECT_THAT(record_family(faults_of(first_pid())),
              AllOf(HasSubstr("leaves out 2 running subprocesses"), HasSubstr("Add --subprocesses")));
  EXPECT_EQ(samples_in_work(), (CountByPid{{family_->pid(), 20}}));
}

TEST_F(Subprocesses, AreRecordedOnceEachWithTheFlag) {
  start_family("tree");
  EXPECT_THAT(record_family(faults_of(first_pid(), {"--subprocesses"})), Not(HasSubstr("leaves out")));
  const CountByPid expected = whole_family(20);
  EXPECT_EQ(expected.size(), 3U);
  EXPECT_EQ(samples_in_work(), expected);
}

TEST_F(Subprocesses, ThatAreBornDuringTheAttachAreRecordedOnce) {
  start_family("breed");
  record_family(faults_of(first_pid(), {"--subprocesses"}));
  EXPECT_EQ(samples_in_work(), whole_family(20));
}

TEST_F(Subprocesses, HaveTheirCallsRecordedOnce) {
  start_family("breed");
  record_family({"--call", "work", "-p", first_pid(), "--subprocesses"});
  EXPECT_EQ(samples_in_work(), whole_family(1));
}

TEST_F(Subprocesses, AListedProcessThatHasExitedIsAWarningWhileOthersRun) {
  start_family("tree");
  Subprocess brief({"true"});
  const std::string gone = std::to_string(brief.pid());
  brief.wait();
  const RunResult alone = run_regprof({"record", "-o", data_, "-p", gone});
  EXPECT_EQ(alone.status, 1);
  EXPECT_THAT(alone.err, HasSubstr("there is no running process " + gone));

  EXPECT_THAT(record_family(faults_of(gone + "," + first_pid(), {"--subprocesses"})),
              HasSubstr("there is no running process " + gone));
  EXPECT_EQ(samples_in_work(), whole_family(20));
}

TEST_F(Subprocesses, NeverIncludeTheRecorder) {
  const RunResult result =
      run({"sh", "-c", R"("$0" record -o "$1" -p $$ --subprocesses --duration 10ms; exit)", regprof_path(), data_});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, HasSubstr("found 0 running subprocesses"));
}

}  // namespace
}  // namespace regprof::test
