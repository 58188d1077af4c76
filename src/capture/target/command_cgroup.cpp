#include "capture/target/command_cgroup.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/text/text.h"
#include "capture/events/kernel_access.h"
#include "capture/target/cgroup.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

constexpr std::string_view kCommandCgroupPrefix = "regprof.command.";

/// None if another process holds the lock for all of that time.
FileDescriptor lock_folder(const std::string& folder, int patience_ms = 0) {
  FileDescriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (int waited_ms = 0; lock && flock(lock.get(), LOCK_EX | LOCK_NB) != 0; ++waited_ms) {
    if (waited_ms == patience_ms) return {};
    usleep(1000);
  }
  return lock;
}

/// For when a recorder and its helper were both killed.
void remove_abandoned_cgroups(const std::string& parent) {
  for (const std::string& name : names_in_folder(parent)) {
    const std::string folder = fmt::format("{}/{}", parent, name);
    if (name.starts_with(kCommandCgroupPrefix) && lock_folder(folder)) dissolve_cgroup(folder);
  }
}

/// A child cgroup gets one share of the CPUs or disks, however many threads it has. And a runtime such as Java's sizes
/// itself by the limits in its own cgroup's files, which a child lacks.
bool child_would_differ(const std::string& parent) {
  const std::string delegated = read_file(parent + "/cgroup.subtree_control").value_or("");
  const std::vector<std::string_view> controllers = split(delegated, ' ');
  if (std::ranges::count(controllers, "cpu") != 0 || std::ranges::count(controllers, "io") != 0) return true;
  return std::ranges::any_of(std::array{"/cpu.max", "/memory.max", "/memory.high"}, [&](const char* file) {
    return !read_file(parent + file).value_or("max").starts_with("max");
  });
}

[[noreturn]] void run_janitor(int channel, const std::string& folder, std::uint32_t pid) {
  setsid();
  prctl(PR_SET_NAME, "cgroup-janitor");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) std::signal(signal, SIG_IGN);
  for (const std::string& name : names_in_folder("/proc/self/fd")) {
    if (const auto fd = static_cast<int>(parse_unsigned(name).value_or(0)); fd != channel) close(fd);
  }
  char is_moved = move_to_cgroup(pid, folder) ? 1 : 0;
  send(channel, &is_moved, 1, MSG_NOSIGNAL);
  // Nothing is ever sent, so this ends when the recorder does.
  std::ignore = TEMP_FAILURE_RETRY(read(channel, &is_moved, 1));
  dissolve_cgroup(folder);
  _exit(0);
}

}  // namespace

std::unique_ptr<CommandCgroup> CommandCgroup::make(std::uint32_t pid, TimerSharing& obstacle) {
  const Restrictions restrictions = Restrictions::of_this_process();
  obstacle = TimerSharing::not_permitted;
  if (!restrictions.is_privileged && restrictions.paranoid > 0) return nullptr;
  if (geteuid() == 0) obstacle = TimerSharing::no_cgroup;
  const std::string parent = proc_shows_our_pids() ? own_cgroup() : "";
  if (parent.empty()) return nullptr;
  if (child_would_differ(parent)) {
    obstacle = TimerSharing::limits;
    return nullptr;
  }

  std::string folder = fmt::format("{}/{}XXXXXX", parent, kCommandCgroupPrefix);
  // Another recorder must not take the new one for abandoned before it is locked. The helper must not inherit this.
  FileDescriptor parent_lock = lock_folder(parent, 200);
  if (parent_lock) remove_abandoned_cgroups(parent);
  if (mkdtemp(folder.data()) == nullptr) return nullptr;
  std::unique_ptr<CommandCgroup> cgroup(new CommandCgroup(folder, lock_folder(folder)));
  parent_lock = {};
  chmod(folder.c_str(), 0755);
  cgroup->start_janitor(pid);
  return cgroup;
}

void CommandCgroup::start_janitor(std::uint32_t pid) {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  janitor_ = FileDescriptor(ends[0]);
  const FileDescriptor its_end(ends[1]);
  // It is a grandchild, so that the command stays this process's only child.
  const pid_t child = fork();
  if (child == 0 && fork() == 0) run_janitor(its_end.get(), folder_, pid);
  if (child == 0) _exit(0);
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
}

CommandCgroup::~CommandCgroup() {
  shutdown(janitor_.get(), SHUT_WR);
  for (char answer = 0; TEMP_FAILURE_RETRY(read(janitor_.get(), &answer, 1)) > 0;) continue;
  // In case the helper is gone.
  dissolve_cgroup(folder_);
}

bool CommandCgroup::wait_for_move() {
  char is_moved = 0;
  return TEMP_FAILURE_RETRY(read(janitor_.get(), &is_moved, 1)) == 1 && is_moved != 0 && lock_;
}

bool CommandCgroup::was_left_by(std::uint32_t pid) const {
  const std::string path = perf_cgroup_path(std::to_string(pid));
  // In version 1's hierarchy, a task that exits shows as being in the root.
  return !path.empty() && path.find(base_name(folder_)) == std::string::npos && !is_exiting(pid);
}

}  // namespace regprof
