// The cgroup that a command gets: where it is, that it goes away, and that nothing is lost by leaving it.

#include <csignal>
#include <thread>

#include "base/text/text.h"
#include "commands/audited.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

class CommandsCgroup : public Audited {
 protected:
  void SetUp() override {
    REQUIRE_ROOT();
    REQUIRE_CGROUPS();
  }

  /// The folder that a task's /proc/PID/cgroup names, if it is a command's.
  static std::string folder_in(const std::string& memberships) {
    const std::size_t name = memberships.rfind("/regprof.command.");
    if (name == std::string::npos) return {};
    return writable_cgroup() + memberships.substr(name, memberships.find('\n', name) - name);
  }

  static bool goes_away(const std::string& folder) {
    for (int tries = 0; tries < 3000 && std::filesystem::exists(folder); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return !std::filesystem::exists(folder);
  }
};

TEST_F(CommandsCgroup, IsBelowOursAndIsGoneAfterwardsWithItsDaemonsBackInOurs) {
  const std::string output = record({"sh", "-c",
                                     "cat /proc/self/cgroup >inside; find " + writable_cgroup() +
                                         " -maxdepth 1 >folders; sleep 60 >/dev/null 2>&1 & echo $!"});
  const std::string daemon(trim(output));
  const std::string folder = folder_in(read_file(folder_ / "inside").value());
  ASSERT_NE(folder, "");
  EXPECT_THAT(read_file(folder_ / "folders").value(), HasSubstr(folder));
  EXPECT_FALSE(std::filesystem::exists(folder));
  EXPECT_EQ(read_file("/proc/" + daemon + "/cgroup"), read_file("/proc/self/cgroup"));
  kill(std::stoi(daemon), SIGKILL);

  EXPECT_EQ(record({"--no-cgroup", "cat", "/proc/self/cgroup"}), read_file("/proc/self/cgroup"));
}

TEST_F(CommandsCgroup, GoesAwayWhenTheRecorderIsKilled) {
  const Subprocess recorder(
      {regprof_path(), "record", "sh", "-c", "cat /proc/self/cgroup >inside; echo ready; sleep 60"},
      {.folder = folder_.path()});
  ASSERT_TRUE(recorder.wait_for_output("ready"));
  const std::string folder = folder_in(read_file(folder_ / "inside").value());
  ASSERT_TRUE(std::filesystem::exists(folder));
  kill(recorder.pid(), SIGKILL);
  EXPECT_TRUE(goes_away(folder));
}

TEST_F(CommandsCgroup, AProcessThatLeavesItIsStillSampled) {
  const char* script =
      "echo $$ >\"$1/cgroup.procs\"; exec sh -c 'until [ -e go ]; do :; done; exec \"$0\" plain=800' \"$0\"";
  Subprocess recorder(
      {regprof_path(), "record", "-o", data_, "-e", "cpu-clock", "sh", "-c", script, shares(), writable_cgroup()},
      {.folder = folder_.path()});
  // The shell has no time for so many before it leaves.
  ASSERT_TRUE(wait_for_samples(data_, 100, [](const ScriptSample&) { return true; }));
  folder_.write("go", "");
  const Milliseconds truth = truth_in(recorder.wait().out);
  EXPECT_NEAR(totals()["in_plain_code"], truth.at("in_plain_code"), 120);
}

TEST_F(CommandsCgroup, ASetuidProgramGetsNoNamesOfItsParentsAndIsReportedAsMissing) {
  const std::string privileged = shares();
  std::filesystem::permissions(privileged, std::filesystem::perms::set_uid, std::filesystem::perm_options::add);
  const std::string id = folder_ / "id";
  output_of({"install", "-m", "4755", "/usr/bin/id", id});
  if (output_of({id, "-u"}, {.unprivileged = true}) != "0\n") GTEST_SKIP() << "setuid programs do not work here";

  record({"--user", "nobody", "sh", "-c", "\"$0\" plain=400; true", privileged});
  EXPECT_LT(totals()[""], 100);
  EXPECT_THAT(advice("unsampled"), HasSubstr("Run those programs as their owner"));
  record({"sh", "-c", "\"$0\" plain=400; true", privileged});
  EXPECT_GT(totals()["in_plain_code"], 300);
}

}  // namespace
}  // namespace regprof::test
