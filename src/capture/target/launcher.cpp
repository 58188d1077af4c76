#include "capture/target/launcher.h"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>

#include "base/text/text.h"
#include "regprof/error.h"

namespace regprof {
namespace {

struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  /// Each as "NAME=value".
  std::vector<std::string> variables;
};

Account find_account(const std::string& user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> storage{};
  getpwnam_r(user.c_str(), &entry, storage.data(), storage.size(), &found);
  if (const auto uid = parse_unsigned(user); found == nullptr && uid && *uid < UINT32_MAX) {
    getpwuid_r(static_cast<uid_t>(*uid), &entry, storage.data(), storage.size(), &found);
  }
  if (found == nullptr) {
    throw UsageError(fmt::format("there is no user '{}'", user), "Give --user a name that `getent passwd` knows.");
  }
  if (entry.pw_uid != geteuid() && geteuid() != 0) {
    throw Error(fmt::format("only root can run a command as '{}'", user), "Run regprof with sudo, or drop --user.");
  }
  Account account{.uid = entry.pw_uid, .gid = entry.pw_gid};
  int count = 0;
  getgrouplist(entry.pw_name, entry.pw_gid, nullptr, &count);
  account.groups.resize(static_cast<std::size_t>(count));
  getgrouplist(entry.pw_name, entry.pw_gid, account.groups.data(), &count);
  account.variables = {fmt::format("HOME={}", entry.pw_dir), fmt::format("USER={}", entry.pw_name),
                       fmt::format("LOGNAME={}", entry.pw_name)};
  return account;
}

std::vector<std::string> environment_with(std::vector<std::string> variables) {
  const std::vector<std::string> replacements = variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const std::string_view prefix = text.substr(0, text.find('=') + 1);
    bool is_replaced = false;
    for (const std::string& replacement : replacements)
      is_replaced |= !prefix.empty() && replacement.starts_with(prefix);
    if (!is_replaced) variables.emplace_back(text);
  }
  return variables;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// What the child sends if it fails before or at its exec. A successful exec closes the socket instead.
struct LaunchFailure {
  int error = 0;
  int is_from_exec = 0;
};

bool become(const Account& account) {
  if (account.uid == geteuid()) return true;
  return setgroups(account.groups.size(), account.groups.data()) == 0 && setgid(account.gid) == 0 &&
         setuid(account.uid) == 0;
}

/// Between fork and exec, so it must not allocate.
[[noreturn]] void run_child(int channel, const std::optional<Account>& account, char** arguments, char** variables) {
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1) _exit(127);
  LaunchFailure failure;
  if (!account || become(*account)) {
    execvpe(arguments[0], arguments, variables);
    failure.is_from_exec = 1;
  }
  failure.error = errno;
  ::send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
  _exit(127);
}

Error explain_launch_failure(const std::string& program, LaunchFailure failure) {
  const auto because = [&](std::string_view cause, std::string remedy) {
    return Error(fmt::format("cannot run '{}': {}", program, cause), std::move(remedy));
  };
  if (failure.is_from_exec == 0) {
    return because("cannot change to that user: " + errno_text(failure.error), "Record without --user.");
  }
  const bool is_path = program.find('/') != std::string::npos;
  const bool is_here = access(program.c_str(), F_OK) == 0;
  if (failure.error == ENOENT && is_path && is_here) {
    return because("its interpreter or loader was not found", "Check its #! line, or run `file` on it.");
  }
  if (failure.error == ENOENT && is_here) return because("command not found", fmt::format("Write ./{}.", program));
  if (failure.error == ENOENT) {
    return because(is_path ? "no such file" : "command not found", "Check the spelling, or give the program's path.");
  }
  return because(errno_text(failure.error), "Check that it is a program for this machine which the user may execute.");
}

}  // namespace

Launcher::Launcher(const std::vector<std::string>& command, const std::string& user,
                   std::vector<std::string> extra_variables)
    : program_(command.at(0)) {
  const std::optional<Account> account = user.empty() ? std::nullopt : std::optional(find_account(user));
  user_ = account ? account->uid : geteuid();
  if (account) extra_variables.insert(extra_variables.end(), account->variables.begin(), account->variables.end());
  const std::vector<std::string> environment = environment_with(std::move(extra_variables));
  std::vector<char*> arguments = c_strings(command);
  std::vector<char*> variables = c_strings(environment);

  std::array<int, 2> ends{-1, -1};
  const bool is_connected = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0;
  channel_ = FileDescriptor(ends[0]);
  const FileDescriptor child_end(ends[1]);
  pid_ = is_connected ? fork() : -1;
  if (pid_ < 0) {
    throw Error("cannot start a process: " + errno_text(errno), "Check `ulimit -u`, `ulimit -n` and free memory.");
  }
  if (pid_ == 0) {
    close(ends[0]);
    run_child(ends[1], account, arguments.data(), variables.data());
  }

  // While SIGCHLD is ignored, the kernel throws exit statuses away.
  struct sigaction action{};
  ignored_children_ = sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
  if (ignored_children_) std::signal(SIGCHLD, SIG_DFL);
}

Launcher::~Launcher() {
  if (channel_) {
    send(SIGKILL);
    wait();
  } else if (!is_reaped_) {
    waitpid(pid_, nullptr, WNOHANG);
  }
  if (ignored_children_) std::signal(SIGCHLD, SIG_IGN);
}

void Launcher::release() {
  const FileDescriptor channel = std::move(channel_);
  // If a signal has ended the child, that is its exit status and no failure of ours.
  if (::send(channel.get(), "!", 1, MSG_NOSIGNAL) != 1) return;
  LaunchFailure failure;
  if (TEMP_FAILURE_RETRY(read(channel.get(), &failure, sizeof failure)) != sizeof failure) return;
  wait();
  throw explain_launch_failure(program_, failure);
}

void Launcher::send(int signal) const {
  if (!is_reaped_) kill(pid_, signal);
}

int Launcher::wait() {
  while (!is_reaped_) {
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)) > 0 && WIFSTOPPED(status)) continue;
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    is_reaped_ = true;
  }
  return status_;
}

}  // namespace regprof
