// `record --push`. What a recorder samples varies, so each test compares the store with the files of the same run.

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "fleet/servers.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const Arguments kShortWork{"sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"};
const Arguments kEndlessWork{"sh", "-c", "while kill -0 $PPID; do :; done 2>/dev/null"};

Arguments recorder(const TempDir& folder, const std::string& url, Arguments options, const Arguments& command) {
  options.insert(options.begin(), {regprof_path(), "record", "-F", "999", "-o", folder / "run.data", "--push", url});
  options.emplace_back("--");
  options.insert(options.end(), command.begin(), command.end());
  return options;
}

std::vector<std::string> files_named(const TempDir& folder, std::string_view prefix) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().filename().string().starts_with(prefix)) paths.push_back(entry.path());
  }
  return paths;
}

using Recording = WithClickHouse;

TEST_F(Recording, AnOutageAndAKilledRecorderLoseNothing) {
  server_.kill();
  {
    Subprocess killed(recorder(files_, url_, {"--rotate", "100ms"}, kEndlessWork));
    ASSERT_TRUE(killed.wait_for_output("Meanwhile the recordings wait in"));
    ASSERT_TRUE(eventually([&] { return files_named(files_, "run.data.").size() >= 3; }));
    kill(killed.pid(), SIGKILL);
    killed.wait();
  }
  server_.start();
  const RunResult next = run(recorder(files_, url_, {"--rotate", "1m"}, kShortWork));
  EXPECT_EQ(next.status, 0) << next.err;
  EXPECT_GT(samples_in(files_.path()), 0);
  EXPECT_EQ(samples_in(url_), samples_in(files_.path()));
  EXPECT_THAT(files_named(files_, ".regprof-spool"), testing::IsEmpty());
}

TEST_F(Recording, DropsAreShownAndTheAdviceMendsEverything) {
  server_.kill();
  RunResult result;
  for (int runs = 0; runs < 2; ++runs) result = run(recorder(files_, url_, {"--spool-size", "1"}, kShortWork));
  const std::uint64_t dropped = samples_in(files_ / "run.data.old");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("dropped 1 recording"));
  const std::string spool = files_named(files_, ".regprof-spool").at(0);
  EXPECT_THAT(result.err, HasSubstr("`regprof push " + url_ + " " + spool + "`"));

  server_.start();
  push(spool);
  EXPECT_EQ(samples_in(url_), samples_in(files_ / "run.data"));
  EXPECT_THAT(run_regprof({"report", "-i", url_}).err, HasSubstr("never reached the store"));
  EXPECT_EQ(json_of({"info", "-i", url_})["dropped"][0]["samples"], dropped);

  push(files_ / "run.data.old");
  EXPECT_EQ(samples_in(url_), samples_in(files_ / "run.data") + dropped);
  EXPECT_EQ(json_of({"info", "-i", url_})["dropped"].size(), 0);
}

TEST_F(Recording, APasswordReachesNeitherTheCommandNorTheRecording) {
  const std::string password = "secret of the tests";
  const RunResult result =
      run(recorder(files_, url_, {"--keep-stacks"}, {"sh", "-c", "env; cat /proc/$PPID/environ; " + kShortWork[2]}),
          {.environment = {"REGPROF_STORE_USER=writer", "REGPROF_STORE_PASSWORD=" + password}});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("REGPROF_STORE_USER=writer"));
  EXPECT_EQ((result.out + result.err + read_file(files_ / "run.data").value()).find(password), std::string::npos);
  EXPECT_EQ(samples_in(url_), samples_in(files_ / "run.data"));

  const TempDir empty;
  const RunResult typed = run(recorder(empty, "clickhouse://writer:hunter2@" + server_.address(), {}, kShortWork));
  EXPECT_EQ(typed.status, 2);
  EXPECT_THAT(typed.err, Not(HasSubstr("hunter2")));
  EXPECT_TRUE(std::filesystem::is_empty(empty.path()));
}

TEST(SilentServer, HoldsUpNeitherSamplingNorRetention) {
  const TempDir folder;
  std::promise<void> release;
  const MockServer server([released = release.get_future().share()](const HttpMessage&) {
    released.wait_for(std::chrono::minutes(2));
    return http_answer(200);
  });
  Subprocess live(
      recorder(folder, "pyroscope://" + server.authority(), {"--rotate", "100ms", "--keep", "1"}, kEndlessWork));
  const auto waiting_files = [&] {
    const std::vector<std::string> spools = files_named(folder, ".regprof-spool");
    return spools.empty() ? 0 : std::distance(std::filesystem::directory_iterator(spools[0]), {});
  };
  EXPECT_TRUE(eventually([&] { return server.requests().size() == 1; }));
  const auto at_first_request = waiting_files();
  EXPECT_TRUE(eventually([&] { return waiting_files() >= at_first_request + 3; }));
  EXPECT_EQ(server.requests().size(), 1);

  release.set_value();
  kill(live.pid(), SIGTERM);
  const RunResult result = live.wait();
  std::uint64_t received = 0;
  for (const HttpMessage& request : server.requests()) received += samples_in(folder.write("body.pprof", request.body));
  // The recorder's own count, as in "wrote 5 files, the last NAME (20 KiB): 1,400 samples".
  std::string written = result.err.substr(result.err.find("): ", result.err.find("wrote ")) + 3);
  std::erase(written, ',');
  EXPECT_EQ(received, std::stoul(written)) << result.err;
}

}  // namespace
}  // namespace regprof::test
