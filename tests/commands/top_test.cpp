#include <gtest/gtest.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>

#include "base/text/text.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

/// Runs `regprof top` on a pseudo-terminal of its own.
class TopInTerminal : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  }

  void TearDown() override {
    if (pid_ <= 0) return;
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  static std::string busy_program() { return compile("tests/programs/four_parts.c", {"-O2", "-g"}); }

  void start(Arguments words) {
    words.insert(words.begin(), {"env", "TERM=xterm", "NO_COLOR=1", regprof_path(), "top", "--refresh", "0.2s"});
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    const winsize size{24, 100, 0, 0};
    int master = -1;
    pid_ = forkpty(&master, nullptr, nullptr, &size);
    if (pid_ == 0) {
      for (const int signal : {SIGINT, SIGHUP}) std::signal(signal, SIG_DFL);
      _exit(execvp(argv[0], argv.data()));
    }
    ASSERT_GT(pid_, 0);
    terminal_ = FileDescriptor(master);
  }

  void type(std::string_view keys) const { ASSERT_TRUE(write_all(terminal_.get(), bytes_of(keys))); }
  void resize(winsize size) const { ASSERT_EQ(ioctl(terminal_.get(), TIOCSWINSZ, &size), 0); }
  void send(int signal) const { ASSERT_EQ(kill(pid_, signal), 0); }

  /// Reads until the last screen that was drawn passes `check`. False if that takes a minute.
  template <class Check>
  bool wait_for_screen(Check check) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (std::chrono::steady_clock::now() < deadline) {
      const std::size_t home = output.rfind("\033[H");
      if (home != std::string::npos && check(split(std::string_view(output).substr(home), '\n'))) return true;
      read_more();
    }
    return false;
  }

  bool wait_for_line(std::size_t row, std::string_view text) {
    return wait_for_screen(
        [&](const auto& lines) { return row < lines.size() && lines[row].find(text) != std::string::npos; });
  }

  /// The row of the table's first function, which a warning can push down.
  bool wait_for_first_function(std::string_view name) {
    return wait_for_screen([&](const auto& lines) {
      const auto titles = std::ranges::find_if(lines, [](auto line) { return line.ends_with("Function"); });
      return lines.end() - titles > 1 && titles[1].find(name) != std::string::npos;
    });
  }

  /// The exit status, or 128 plus the signal.
  int wait_for_exit() {
    siginfo_t info{};
    while (waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0)
      read_more();
    while (read_more()) {
    }
    return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
  }

  [[nodiscard]] bool is_restored() const {
    termios settings{};
    const auto ends_with_mode = [&](const char* wanted, const char* undone) {
      return output.rfind(wanted) != std::string::npos && output.rfind(wanted) > output.rfind(undone);
    };
    return tcgetattr(terminal_.get(), &settings) == 0 && (settings.c_lflag & (ICANON | ECHO)) == (ICANON | ECHO) &&
           ends_with_mode("\033[?1049l", "\033[?1049h") && ends_with_mode("\033[?25h", "\033[?25l");
  }

  std::string output;

 private:
  bool read_more() {
    pollfd readable{terminal_.get(), POLLIN, 0};
    std::array<char, 65536> buffer{};
    const ssize_t count = poll(&readable, 1, 100) > 0 ? read(terminal_.get(), buffer.data(), buffer.size()) : 0;
    if (count > 0) output.append(buffer.data(), static_cast<std::size_t>(count));
    return count > 0;
  }

  pid_t pid_ = -1;
  FileDescriptor terminal_;
};

TEST_F(TopInTerminal, ShowsTheHotFunctionFirstObeysItsKeysAndRestoresTheTerminal) {
  start({"--", busy_program(), "100000"});
  ASSERT_TRUE(wait_for_first_function("parse")) << output;
  EXPECT_FALSE(is_restored());
  type("/rend\r");
  ASSERT_TRUE(wait_for_first_function("render")) << output;
  type("\r");
  ASSERT_TRUE(wait_for_screen([](const auto& lines) {
    const auto title = std::ranges::find_if(lines, [](auto line) { return line.ends_with("Callers of render"); });
    return lines.end() - title > 1 && title[1].ends_with("└ main");
  })) << output;
  resize({10, 60, 0, 0});
  ASSERT_TRUE(wait_for_line(9, "q quit")) << output;
  type("q");
  EXPECT_EQ(wait_for_exit(), 0);
  EXPECT_TRUE(is_restored());
}

TEST_F(TopInTerminal, EndsWithItsCommandWhoseOutputStaysOffTheScreen) {
  start({"--", "sh", "-c", "echo $((6 * 7))th; $0 40; exit 3", busy_program()});
  EXPECT_EQ(wait_for_exit(), 3);
  EXPECT_TRUE(is_restored());
  EXPECT_EQ(output.find("42th"), std::string::npos);
  EXPECT_NE(output.find("parse", output.rfind("\033[?1049l")), std::string::npos) << "a report stays behind";
}

class TopUnderSignal : public TopInTerminal, public testing::WithParamInterface<int> {};

TEST_P(TopUnderSignal, RestoresTheTerminal) {
  start({"--", "sleep", "100"});
  ASSERT_TRUE(wait_for_line(23, "q quit")) << output;
  send(GetParam());
  wait_for_exit();
  EXPECT_TRUE(is_restored());
}

INSTANTIATE_TEST_SUITE_P(Signals, TopUnderSignal, testing::Values(SIGINT, SIGTERM, SIGHUP, SIGUSR1));

TEST_F(TopInTerminal, PrintsPlainTablesIntoAPipe) {
  const std::string text = regprof_output({"top", "--refresh", "50ms", "--", busy_program(), "100"});
  EXPECT_NE(text.find("sorted by self"), std::string::npos) << text;
  EXPECT_NE(text.find("parse"), std::string::npos);
  EXPECT_EQ(text.find('\033'), std::string::npos);
}

}  // namespace
}  // namespace regprof::test
