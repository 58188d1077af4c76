#include "record/rotation.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>

#include "base/os/file.h"

namespace regprof {

std::string Rotation::next_path() {
  using std::chrono::milliseconds;
  const auto now = std::chrono::duration_cast<milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  last_stamp_ = std::max(now, last_stamp_ + milliseconds(1));
  const std::time_t seconds = last_stamp_.count() / 1000;
  std::tm utc{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));
  return fmt::format("{}.{}.{:03}Z", base_path_, stamp.data(), last_stamp_.count() % 1000);
}

void Rotation::file_finished(const std::string& path) {
  finished_.push_back({path, options_.command.empty() ? 0 : start_command(path)});
  tidy(false);
}

pid_t Rotation::start_command(const std::string& path) {
  // The name reaches the shell as a parameter, so nothing in it is ever read as syntax.
  const bool places_name = options_.command.find("$1") != std::string::npos;
  // After a last semicolon the name would be run as a command.
  const std::string unended = options_.command.substr(0, options_.command.find_last_not_of("; \t\n") + 1);
  std::array<std::string, 5> words{"sh", "-c", places_name ? options_.command : unended + " \"$1\"", "regprof",
                                   path.starts_with('-') ? "./" + path : path};
  std::array<char*, 6> argv{words[0].data(), words[1].data(), words[2].data(), words[3].data(), words[4].data()};

  // In a process group of its own, the Ctrl-C that ends the recording does not cut an upload short.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, "/bin/sh", &actions, &attributes, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) diagnostics_.warn(fmt::format("cannot run the --on-rotate command: {}", errno_text(error)));
  return error == 0 ? pid : 0;
}

void Rotation::reap(FinishedFile& file, bool wait) {
  int status = 0;
  pid_t ended = 0;
  do {
    ended = waitpid(file.command_pid, &status, wait ? 0 : WNOHANG);
  } while (ended < 0 && errno == EINTR);
  if (ended == 0) return;
  file.command_pid = 0;
  if (status != 0) diagnostics_.warn(fmt::format("the --on-rotate command failed for {}", file.path));
}

void Rotation::tidy(bool wait) {
  for (FinishedFile& file : finished_) {
    if (file.command_pid != 0) reap(file, wait);
  }
  while (finished_.size() > options_.keep && finished_.front().command_pid == 0) {
    if (options_.keep != 0) unlink(finished_.front().path.c_str());
    finished_.pop_front();
  }
}

}  // namespace regprof
