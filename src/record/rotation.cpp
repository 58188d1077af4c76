#include "record/rotation.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <ranges>
#include <thread>

#include "base/os/file.h"
#include "base/text/quantity.h"

namespace regprof {
namespace {

constexpr std::chrono::milliseconds kHookPollInterval{5};
/// The last file's hook has this long even if the user is in a hurry, and a hook has as long again to obey SIGTERM.
constexpr std::chrono::seconds kHookGrace{1};
/// Only so many warnings are shown in all, and a dead archive must not use them up.
constexpr std::uint64_t kMostNamedFailures = 20;

/// A recorder locks the file that it writes.
bool is_being_written(const std::string& path) {
  const FileDescriptor file = open_regular_file(path);
  return file && flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

/// Runs `command` on the file in a shell. Returns zero or the errno value, as posix_spawn does.
int spawn_hook(const std::string& command, const std::string& path, pid_t& pid) {
  // The name reaches the shell as a parameter, so nothing in it is ever read as syntax.
  const bool uses_parameter = command.find("$1") != std::string::npos;
  // After a final semicolon, the name would be run as a command.
  const std::string trimmed = command.substr(0, command.find_last_not_of("; \t\n") + 1);
  std::array<std::string, 5> words{"sh", "-c", uses_parameter ? command : trimmed + " \"$1\"", "regprof",
                                   path.starts_with('-') ? "./" + path : path};
  std::array<char*, 6> argv{words[0].data(), words[1].data(), words[2].data(), words[3].data(), words[4].data()};

  // In a process group of its own, the Ctrl-C that ends the recording does not cut an upload short.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const int error = posix_spawn(&pid, "/bin/sh", &actions, &attributes, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return error;
}

/// The child stays a zombie, so its process group's number cannot pass to another.
bool has_exited(pid_t child) {
  siginfo_t end{};
  return waitid(P_PID, static_cast<id_t>(child), &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid != 0;
}

}  // namespace

Rotation::Rotation(std::string base_path, RotationOptions options, Diagnostics& diagnostics)
    : base_path_(std::move(base_path)), options_(std::move(options)), diagnostics_(diagnostics) {
  // While SIGCHLD is ignored, the kernel throws the hooks' exit statuses away.
  struct sigaction action{};
  was_sigchld_ignored_ =
      !options_.command.empty() && sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
  if (was_sigchld_ignored_) std::signal(SIGCHLD, SIG_DFL);
  if (options_.keep_for.count() != 0 || options_.keep_bytes != 0) adopt_earlier_files();
}

Rotation::~Rotation() {
  if (was_sigchld_ignored_) std::signal(SIGCHLD, SIG_IGN);
}

std::string Rotation::next_path(std::uint64_t date_ns) {
  constexpr std::uint64_t kStampStepNs = 1'000'000;
  // After the clock was set back, a name must still say when its file began.
  if (date_ns + 1'000 * kStampStepNs < last_stamp_ns_) last_stamp_ns_ = 0;
  std::string path;
  do {
    last_stamp_ns_ = std::max(date_ns, last_stamp_ns_ + kStampStepNs);
    path = stamped_path(base_path_, last_stamp_ns_);
  } while (access(path.c_str(), F_OK) == 0);
  return path;
}

std::optional<Rotation::FinishedFile> Rotation::look_at(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FinishedFile{.path = path,
                      .bytes = static_cast<std::uint64_t>(status.st_size),
                      .end_date_ns = static_cast<std::uint64_t>(status.st_mtim.tv_sec + 1) * 1'000'000'000};
}

void Rotation::adopt_earlier_files() {
  const std::filesystem::path base(base_path_);
  std::error_code error;
  for (std::filesystem::directory_iterator entry(base.has_parent_path() ? base.parent_path() : ".", error), end;
       entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::optional<std::uint64_t> date_ns = date_of_stamped_path(name);
    if (!date_ns || name != stamped_path(base.filename().native(), *date_ns)) continue;
    std::optional<FinishedFile> file = look_at(stamped_path(base_path_, *date_ns));
    if (!file || is_being_written(file->path)) continue;
    file->hook = HookState::succeeded;
    file->is_of_earlier_run = true;
    files_.push_back(std::move(*file));
  }
  std::ranges::sort(files_, {}, &FinishedFile::path);
  // On a full disk, no file can be finished until these are gone.
  mark_expired_files();
  remove_old_files();
}

void Rotation::file_finished(const std::string& path) {
  FinishedFile& file = files_.emplace_back(look_at(path).value_or(FinishedFile{.path = path}));
  file.hook = options_.command.empty() ? HookState::succeeded : HookState::waiting;
  mark_expired_files();
  has_hooks_to_finish_ = true;
  update();
}

/// The newest file stays, whatever its size.
void Rotation::mark_expired_files() {
  const std::uint64_t now_ns = date_now_ns();
  const auto keep_for_ns = static_cast<std::uint64_t>(options_.keep_for.count());
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  for (FinishedFile& file : std::views::reverse(files_)) {
    ++count;
    bytes += file.bytes;
    const bool is_too_many = options_.keep != 0 && count > options_.keep && !file.is_of_earlier_run;
    const bool is_too_large = options_.keep_bytes != 0 && bytes > options_.keep_bytes;
    const bool is_too_old = keep_for_ns != 0 && file.end_date_ns + keep_for_ns < now_ns;
    file.is_expired |= count > 1 && (is_too_many || is_too_large || is_too_old);
  }
}

void Rotation::update() {
  if (!has_hooks_to_finish_) return;
  collect_hooks();
  start_hooks();
  remove_old_files();
  has_hooks_to_finish_ = count_hooks(HookState::running) != 0;
}

std::size_t Rotation::count_hooks(HookState state) const {
  return static_cast<std::size_t>(std::ranges::count(files_, state, &FinishedFile::hook));
}

void Rotation::start_hooks() {
  std::size_t running = count_hooks(HookState::running);
  for (FinishedFile& file : files_) {
    if (file.hook != HookState::waiting) continue;
    if (running == kMostRunningHooks) {
      return diagnostics_.warn(fmt::format(
          "{} --on-rotate commands are still running, so further files wait for their turn{}", running,
          !options_.removes_files() ? ""
                                    : fmt::format(". Up to {} such files stay beyond --keep", kMostUnarchivedFiles)));
    }
    if (const int error = spawn_hook(options_.command, file.path, file.hook_pid); error != 0) {
      mark_failed(file, errno_text(error));
    } else {
      file.hook = HookState::running;
      ++running;
    }
  }
}

void Rotation::collect_hooks() {
  for (FinishedFile& file : files_) {
    if (file.hook != HookState::running) continue;
    int status = 0;
    const pid_t ended = waitpid(file.hook_pid, &status, WNOHANG);
    if (ended == 0) continue;
    if (ended < 0) {
      mark_failed(file, "its status is unknown");
    } else if (WIFSIGNALED(status)) {
      mark_failed(file, fmt::format("signal {}", WTERMSIG(status)));
    } else if (status != 0) {
      mark_failed(file, fmt::format("status {}", WEXITSTATUS(status)));
    } else {
      file.hook = HookState::succeeded;
    }
  }
}

void Rotation::mark_failed(FinishedFile& file, std::string_view how) {
  file.hook = HookState::failed;
  if (first_failed_.empty() || file.path < first_failed_) first_failed_ = file.path;
  last_failed_ = std::max(last_failed_, file.path);
  if (++failed_hooks_ > kMostNamedFailures) return;
  diagnostics_.warn(fmt::format("the --on-rotate command failed for {} ({}){}", file.path, how,
                                failed_hooks_ == kMostNamedFailures ? "; further failures are only counted" : ""));
  if (!options_.removes_files()) return;
  diagnostics_.warn(fmt::format("up to {} files whose command failed stay beyond --keep; then the oldest is removed",
                                kMostUnarchivedFiles));
}

void Rotation::remove_old_files() {
  const auto is_unarchived = [](const FinishedFile& file) {
    return file.is_expired && (file.hook == HookState::waiting || file.hook == HookState::failed);
  };
  if (!options_.removes_files()) {
    std::erase_if(files_, [](const FinishedFile& file) {
      return file.hook == HookState::succeeded || file.hook == HookState::failed;
    });
    return;
  }
  auto unarchived = static_cast<std::size_t>(std::ranges::count_if(files_, is_unarchived));
  for (auto file = files_.begin(); file != files_.end();) {
    if (is_unarchived(*file) && unarchived > kMostUnarchivedFiles) {
      --unarchived;
      ++removed_unarchived_;
      if (file->hook == HookState::waiting) mark_failed(*file, "it did not run");
      diagnostics_.warn(fmt::format(
          "more than {} files lack a successful --on-rotate command, so the oldest are removed", kMostUnarchivedFiles));
    } else if (!file->is_expired || file->hook != HookState::succeeded) {
      ++file;
      continue;
    }
    unlink(file->path.c_str());
    file = files_.erase(file);
  }
}

void Rotation::finish(const std::function<bool()>& should_give_up) {
  const auto grace_end = std::chrono::steady_clock::now() + kHookGrace;
  for (update(); count_hooks(HookState::running) != 0; update()) {
    if (std::chrono::steady_clock::now() >= grace_end) {
      if (should_give_up()) return abandon_hooks();
      diagnostics_.notice("waiting for the --on-rotate command; Ctrl-C or SIGTERM ends it, and its files stay");
    }
    std::this_thread::sleep_for(kHookPollInterval);
  }
}

void Rotation::abandon_hooks() {
  const auto signal_hooks = [&](int signal) {
    for (const FinishedFile& file : files_) {
      if (file.hook == HookState::running) kill(-file.hook_pid, signal);
    }
  };
  const auto is_alive = [](const FinishedFile& file) {
    return file.hook == HookState::running && !has_exited(file.hook_pid);
  };
  signal_hooks(SIGTERM);
  // One that asks for a password is stopped, because its process group is not the terminal's.
  signal_hooks(SIGCONT);
  const auto grace_end = std::chrono::steady_clock::now() + kHookGrace;
  while (std::ranges::any_of(files_, is_alive) && std::chrono::steady_clock::now() < grace_end) {
    std::this_thread::sleep_for(kHookPollInterval);
  }
  signal_hooks(SIGKILL);

  // No status counts now: a script can catch SIGTERM and exit with 0. Nor is there a wait, which a dead NFS server
  // could make endless.
  for (FinishedFile& file : files_) {
    if (file.hook == HookState::waiting) mark_failed(file, "it did not run");
    if (file.hook != HookState::running) continue;
    waitpid(file.hook_pid, nullptr, WNOHANG);
    mark_failed(file, "it was ended");
  }
}

std::optional<Error> Rotation::failure() const {
  if (failed_hooks_ == 0) return std::nullopt;
  std::string cause = "the --on-rotate command failed for ";
  cause += failed_hooks_ == 1
               ? first_failed_
               : fmt::format("{}, from {} to {}", format_count(failed_hooks_, "file"), first_failed_, last_failed_);
  if (removed_unarchived_ != 0)
    cause += fmt::format("; the oldest {} had to be removed", format_count(removed_unarchived_));
  return Error(cause, "Mend the command, and run it yourself on the files that were kept.");
}

}  // namespace regprof
