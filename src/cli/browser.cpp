#include "cli/browser.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <vector>

#include "base/os/output_file.h"
#include "base/text/escape.h"
#include "base/text/text.h"

namespace regprof {
namespace {

constexpr int kBrowserNotRun = 127;

std::string_view environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// sudo drops the variables by which a program finds its user's desktop. These are their usual values.
bool become_desktop_user(uid_t user, gid_t group) {
  const passwd* account = getpwuid(user);
  if ((account != nullptr ? initgroups(account->pw_name, group) : setgroups(0, nullptr)) != 0) return false;
  if (account != nullptr) {
    setenv("HOME", account->pw_dir, 1);
    setenv("USER", account->pw_name, 1);
    setenv("LOGNAME", account->pw_name, 1);
  }
  const std::string runtime_folder = fmt::format("/run/user/{}", user);
  if (access(runtime_folder.c_str(), F_OK) == 0) {
    setenv("XDG_RUNTIME_DIR", runtime_folder.c_str(), 1);
    setenv("DBUS_SESSION_BUS_ADDRESS", fmt::format("unix:path={}/bus", runtime_folder).c_str(), 0);
  }
  return setgid(group) == 0 && setuid(user) == 0;
}

/// By now regprof has one thread, so the child may allocate.
[[noreturn]] void exec_browser(std::vector<std::string> words) {
  const std::optional<std::uint32_t> user = sudo_id("SUDO_UID");
  if (user && !become_desktop_user(*user, sudo_id("SUDO_GID").value_or(*user))) _exit(kBrowserNotRun);
  // The browser must neither hold our pipes open nor die with the terminal.
  setsid();
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, fd);
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(arguments.front(), arguments.data());
  _exit(kBrowserNotRun);
}

/// An opener ends at once and a browser does not, so one that is still running after a moment has worked.
std::optional<std::string> run_browser(const std::vector<std::string>& words) {
  constexpr std::chrono::milliseconds kStep{10};
  constexpr int kSteps = 100;
  const pid_t child = fork();
  if (child == 0) exec_browser(words);
  int status = child < 0 ? W_EXITCODE(kBrowserNotRun, 0) : 0;
  for (int step = 0; child > 0 && step < kSteps && waitpid(child, &status, WNOHANG) == 0; ++step) {
    std::this_thread::sleep_for(kStep);
  }
  if (status == 0) return std::nullopt;
  const bool ran = !WIFEXITED(status) || WEXITSTATUS(status) != kBrowserNotRun;
  return printable(words.front()) + (ran ? " failed" : " could not be run");
}

/// The path takes the place of "%s", or else comes last. No shell sees it.
std::vector<std::string> browser_command(std::string_view command, const std::string& path) {
  if (access(std::string(command).c_str(), X_OK) == 0) return {std::string(command), path};
  std::vector<std::string> words;
  bool has_path = false;
  for (const std::string_view piece : split(command, ' ')) {
    std::string& word = words.emplace_back(piece);
    const std::size_t at = word.find("%s");
    if (at != std::string::npos) word.replace(at, 2, path);
    has_path |= at != std::string::npos;
  }
  if (!has_path) words.push_back(path);
  return words;
}

}  // namespace

std::optional<std::string> open_in_browser(const std::string& absolute_path) {
  std::vector<std::string_view> commands = split(environment_value("BROWSER"), ':');
  if (commands.empty()) {
    // Without a display xdg-open falls back to a text browser, which cannot show the page.
    if (environment_value("DISPLAY").empty() && environment_value("WAYLAND_DISPLAY").empty())
      return "there is no display";
    commands = {"xdg-open"};
  }
  std::optional<std::string> failure;
  for (const std::string_view command : commands) {
    failure = run_browser(browser_command(command, absolute_path));
    if (!failure) break;
  }
  return failure;
}

}  // namespace regprof
