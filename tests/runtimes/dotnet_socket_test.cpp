// How a runtime is asked for its methods, against a mock that prints the number of each command that it gets.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "runtimes/dotnet/diagnostics/code_log.h"
#include "runtimes/dotnet/diagnostics/diagnostics_socket.h"
#include "runtimes/dotnet/diagnostics/nettrace.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::dotnet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string mock_path() { return test::source_path("tests/programs/dotnet/mock_runtime.py"); }

class DotnetSocket : public testing::Test {
 protected:
  void start(const std::string& version, const std::string& quirk = {}) {
    mock_.emplace(
        test::Arguments{"python3", mock_path(), version, quirk},
        test::RunOptions{.environment = {"TMPDIR=" + sockets_.path(), "DOTNET_PerfMapJitDumpPath=" + maps_.path()}});
    ASSERT_TRUE(mock_->wait_for_output("ready\n"));
    process_.emplace(mock_->pid());
  }

  /// Ends the mock.
  std::string commands() {
    kill(-mock_->pid(), SIGKILL);
    return mock_->wait().out.substr(std::string_view("ready\n").size());
  }

  [[nodiscard]] std::string map_name() const { return fmt::format("perf-{}.map", mock_->pid()); }

  [[nodiscard]] std::vector<std::string> files() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(maps_.path()))
      names.push_back(entry.path().filename());
    return names;
  }

  static std::vector<std::string> names_in(CodeLog& log, std::size_t count) {
    std::vector<std::string> names;
    for (int attempt = 0; attempt < 6000 && (names.size() < count || !log.is_complete()); ++attempt) {
      for (const JitMethod& method : log.read())
        names.push_back(fmt::format("{:x}-{:x} {}", method.range.start.value, method.range.end.value, method.name));
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return names;
  }

  std::string failure() {
    try {
      std::ignore = open_code_log(*process_);
    } catch (const Error& error) {
      return error.what();
    }
    return {};
  }

  test::TempDir sockets_;
  test::TempDir maps_;
  std::optional<test::Subprocess> mock_;
  std::optional<ProcessFolder> process_;
};

TEST_F(DotnetSocket, APerfMapIsTurnedOnAndOffAndLeavesNoFile) {
  start("8.0.15+50c4cb9");
  auto log = open_code_log(*process_);
  EXPECT_THAT(files(), IsEmpty());
  EXPECT_THAT(names_in(*log, 1), ElementsAre("1000-1020 Shop.Cart.Add"));
  EXPECT_FALSE(log->was_closed());
  log.reset();
  EXPECT_EQ(commands(), "[0404][0405][0406]");
}

TEST_F(DotnetSocket, AFileOfTheMapsNameIsKept) {
  start("10.0.12");
  const std::string path = maps_.write(map_name(), "somebody's");
  EXPECT_THAT(names_in(*open_code_log(*process_), 1), ElementsAre("1000-1020 Shop.Cart.Add"));
  EXPECT_THAT(files(), ElementsAre(map_name()));
  EXPECT_EQ(read_file(path), "somebody's");
}

TEST_F(DotnetSocket, TheUsersOwnMapIsOnlyRead) {
  start("9.0.4", "has-map");
  EXPECT_THAT(names_in(*open_code_log(*process_), 1), ElementsAre("1000-1020 Shop.Cart.Add"));
  EXPECT_THAT(files(), ElementsAre(map_name()));
  EXPECT_EQ(commands(), "");
}

TEST_F(DotnetSocket, TheLastOfTwoRecordersTurnsTheMapOff) {
  start("9.0.4");
  auto first = open_code_log(*process_);
  auto second = open_code_log(*process_);
  first.reset();
  EXPECT_FALSE(second->was_closed());
  EXPECT_THAT(names_in(*second, 1), ElementsAre("1000-1020 Shop.Cart.Add"));
  second.reset();
  EXPECT_EQ(commands(), "[0404][0405][0406]");
}

TEST_F(DotnetSocket, AMapThatAnotherToolTurnsOffIsSeenToBe) {
  start("9.0.4");
  const auto log = open_code_log(*process_);
  DiagnosticsSocket socket = DiagnosticsSocket::find(*process_, process_->open_files()).value();
  ASSERT_TRUE(socket.send(Command::disable_perf_map).value().wait(std::chrono::minutes(1)));
  EXPECT_TRUE(log->was_closed());
}

TEST_F(DotnetSocket, AnotherProcessAtTheSocketsPathIsSentNothing) {
  start("9.0.4", "displaced");
  EXPECT_THAT(failure(), HasSubstr("cannot reach its diagnostics socket"));
  EXPECT_EQ(commands(), "");
}

TEST_F(DotnetSocket, AStuckRuntimeGetsNoCommandThatWouldHaveToBeUndone) {
  start("9.0.4", "stuck");
  EXPECT_THAT(failure(), HasSubstr("does not answer"));
  ASSERT_TRUE(mock_->wait_for_output("[0404]"));
  EXPECT_EQ(commands(), "[0404]");
}

struct EventCase {
  const char* name;
  const char* version;
  const char* quirk;
  const char* commands;
};

class DotnetEvents : public DotnetSocket, public testing::WithParamInterface<EventCase> {};

TEST_P(DotnetEvents, StandInForAPerfMap) {
  start(GetParam().version, GetParam().quirk);
  EXPECT_THAT(names_in(*open_code_log(*process_), 2), ElementsAre("1000-1020 Shop.Cart.Add", "2000-2020 Shop.Größe.𝑥"));
  ASSERT_TRUE(mock_->wait_for_output("[0201][0201]"));
  EXPECT_EQ(commands(), GetParam().commands);
}

INSTANTIATE_TEST_SUITE_P(
    Runtimes, DotnetEvents,
    testing::Values(EventCase{"TooOld", "7.0.20", "", "[0404][0203][0203][0201][0201]"},
                    EventCase{"CanDeadlock", "10.0.0-rtm.25523", "", "[0404][0205][0205][0201][0201]"},
                    EventCase{"CannotWrite", "8.0.15", "cannot-write", "[0404][0405][0406][0203][0203][0201][0201]"}),
    [](const auto& way) { return std::string(way.param.name); });

TEST(DotnetEventStream, GivesTheSameWhereverItIsCut) {
  const std::string stream = test::output_of({"python3", mock_path(), "stream"});
  for (std::size_t cut = 0; cut <= stream.size(); ++cut) {
    NettraceParser parser;
    std::vector<JitMethod> methods;
    const std::size_t used = parser.parse(bytes_of(stream).first(cut), methods);
    parser.parse(bytes_of(stream).subspan(used), methods);
    ASSERT_TRUE(parser.is_finished()) << cut;
    ASSERT_EQ(methods.size(), 1U) << cut;
    EXPECT_EQ(methods[0].range.start.value, 0x2000U);
  }
}

}  // namespace
}  // namespace regprof::dotnet
