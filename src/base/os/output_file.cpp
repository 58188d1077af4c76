#include "base/os/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <tuple>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "regprof/error.h"

namespace regprof {
namespace {

[[noreturn]] void refuse_output(const std::string& path, int error) {
  const char* remedy = "Choose another path with -o.";
  if (error == ENOENT) remedy = "Create its folder, or choose another path with -o.";
  if (error == ENOSPC || error == EDQUOT) remedy = "Free some space, or choose another path with -o.";
  throw Error(fmt::format("cannot write {}: {}", printable(path), errno_text(error)), remedy);
}

bool is_trusted_owner(uid_t owner) { return owner == 0 || owner == geteuid() || owner == sudo_id("SUDO_UID"); }

/// The descriptor that a path such as /dev/stdout stands for.
std::optional<int> inherited_descriptor(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  if (!path.starts_with("/dev/fd/") && !path.starts_with("/proc/self/fd/")) return std::nullopt;
  const std::optional<std::uint64_t> number = parse_unsigned(base_name(path));
  return number && *number <= INT_MAX ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

/// Opens the folder of `path` one step at a time, so that a link that a stranger left in somebody else's folder, such
/// as /tmp, is not followed.
FileDescriptor open_parent_folder(const std::string& path) {
  constexpr int kFlags = O_PATH | O_DIRECTORY | O_CLOEXEC;
  FileDescriptor folder(open(path.starts_with('/') ? "/" : ".", kFlags));
  for (std::size_t start = 0, end = 0; folder && (end = path.find('/', start)) != std::string::npos; start = end + 1) {
    if (end == start) continue;
    const std::string step = path.substr(start, end - start);
    struct stat parent{};
    struct stat entry{};
    if (fstat(folder.get(), &parent) != 0 || fstatat(folder.get(), step.c_str(), &entry, AT_SYMLINK_NOFOLLOW) != 0) {
      refuse_output(path, errno);
    }
    const bool is_link = S_ISLNK(entry.st_mode);
    if (is_link && !is_trusted_owner(entry.st_uid) && entry.st_uid != parent.st_uid) {
      throw Error(fmt::format("cannot write {}: {} is another user's link", printable(path), printable(step)),
                  "Give the folder's real path with -o.");
    }
    folder = FileDescriptor(openat(folder.get(), step.c_str(), kFlags | (is_link ? 0 : O_NOFOLLOW)));
  }
  if (!folder) refuse_output(path, errno);
  return folder;
}

bool is_stream(mode_t mode) { return S_ISFIFO(mode) || S_ISCHR(mode); }

/// Opens the entry if it is a FIFO or a character device, or our own link to one.
FileDescriptor open_stream(int folder, const std::string& entry, struct stat status, const std::string& path) {
  const bool follow = S_ISLNK(status.st_mode) && is_trusted_owner(status.st_uid);
  if (follow && fstatat(folder, entry.c_str(), &status, 0) != 0) return {};
  if (!is_stream(status.st_mode)) return {};
  struct stat parent{};
  if (fstat(folder, &parent) != 0) refuse_output(path, errno);
  if ((parent.st_mode & S_IWOTH) != 0 && S_ISFIFO(status.st_mode) && !is_trusted_owner(status.st_uid)) {
    throw Error(fmt::format("cannot write {}: it is another user's FIFO in a shared folder", printable(path)),
                "Choose another path with -o.");
  }
  FileDescriptor stream(openat(folder, entry.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | (follow ? 0 : O_NOFOLLOW)));
  if (!stream || fstat(stream.get(), &status) != 0) refuse_output(path, errno);
  if (!is_stream(status.st_mode)) refuse_output(path, EBUSY);
  return stream;
}

/// Finds out now what `publish` would find out after all the work.
void check_replaceable(int folder, const struct stat& entry, const std::string& path) {
  if (S_ISDIR(entry.st_mode)) refuse_output(path, EISDIR);
  if (!S_ISREG(entry.st_mode) && !S_ISLNK(entry.st_mode)) refuse_output(path, ENODEV);
  struct stat parent{};
  if (fstat(folder, &parent) != 0) refuse_output(path, errno);
  const uid_t user = geteuid();
  if ((parent.st_mode & S_ISVTX) != 0 && user != 0 && user != entry.st_uid && user != parent.st_uid) {
    refuse_output(path, EPERM);
  }
}

[[noreturn]] void refuse_busy_output(const std::string& path, const std::string& entry) {
  throw OutputInUse(
      fmt::format("cannot write {}: another process is still recording to {}", printable(path), printable(entry)),
      "Choose another path with -o, or wait for that recording to end.");
}

/// For a file that we may not open, as another user's recording is. A line of /proc/locks reads
/// "1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF". On btrfs and overlayfs its device is not stat's.
bool is_listed_as_locked(ino_t inode) {
  const std::string locks = read_file("/proc/locks").value_or("");
  const std::string ending = fmt::format(":{} 0 EOF", inode);
  return std::ranges::any_of(lines_of(locks), [&](std::string_view line) {
    return line.find(" FLOCK ") != std::string_view::npos && line.ends_with(ending);
  });
}

bool is_file_at(const FileDescriptor& file, int folder, const std::string& entry) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.get(), &opened) == 0 && fstatat(folder, entry.c_str(), &named, AT_SYMLINK_NOFOLLOW) == 0 &&
         opened.st_ino == named.st_ino;
}

/// Locks the folder's entry if it is a regular file. None if there is no entry. Throws OutputInUse if a recorder has
/// it.
std::optional<FileDescriptor> lock_entry(int folder, const std::string& entry, const std::string& path) {
  struct stat named{};
  if (fstatat(folder, entry.c_str(), &named, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  if (!S_ISREG(named.st_mode)) return FileDescriptor();
  FileDescriptor file(openat(folder, entry.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file && is_listed_as_locked(named.st_ino)) refuse_busy_output(path, entry);
  if (!file) return file;
  // NFS grants only a shared lock on a file that is open for reading.
  const bool is_locked =
      flock(file.get(), LOCK_EX | LOCK_NB) == 0 || (errno == EBADF && flock(file.get(), LOCK_SH | LOCK_NB) == 0);
  if (!is_locked && errno == EWOULDBLOCK) refuse_busy_output(path, entry);
  // Another recorder may have put its own file there before we had the lock.
  if (!is_file_at(file, folder, entry)) refuse_busy_output(path, entry);
  return file;
}

std::string path_in_proc(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

/// A file system without owners refuses, and then the file is everybody's anyway.
void give_to_sudo_user(int fd) {
  const std::optional<std::uint32_t> user = sudo_id("SUDO_UID");
  if (user) std::ignore = fchown(fd, *user, sudo_id("SUDO_GID").value_or(UINT32_MAX));
}

bool copy_contents(int from, int to, off_t size) {
  for (off_t offset = 0; offset < size;) {
    if (sendfile(to, from, &offset, static_cast<std::size_t>(size - offset)) <= 0 && errno != EINTR) return false;
  }
  return true;
}

}  // namespace

std::optional<std::uint32_t> sudo_id(const char* variable) {
  const char* text = geteuid() == 0 ? std::getenv(variable) : nullptr;
  const std::optional<std::uint64_t> id = text != nullptr ? parse_unsigned(text) : std::nullopt;
  if (!id || *id >= UINT32_MAX) return std::nullopt;
  return static_cast<std::uint32_t>(*id);
}

OutputFile::OutputFile(FileDescriptor file, std::string name) : file_(std::move(file)), name_(std::move(name)) {}

OutputFile::OutputFile(const std::string& path, Kind kind)
    : name_(path == "-" ? "standard output" : path), kind_(kind) {
  if (const std::optional<int> fd = inherited_descriptor(path)) {
    file_ = FileDescriptor(fcntl(*fd, F_DUPFD_CLOEXEC, 3));
    if (!file_) refuse_output(name_, errno);
    return;
  }
  if (path.empty()) throw UsageError("the output's path is empty", "Name a file with -o.");
  FileDescriptor folder = open_parent_folder(path);
  entry_ = path.substr(path.rfind('/') + 1);
  if (entry_.empty()) refuse_output(path, EISDIR);

  struct stat previous{};
  const bool exists = fstatat(folder.get(), entry_.c_str(), &previous, AT_SYMLINK_NOFOLLOW) == 0;
  if (!exists && errno != ENOENT) refuse_output(path, errno);
  if (exists) {
    file_ = open_stream(folder.get(), entry_, previous, path);
    if (file_) return;
    check_replaceable(folder.get(), previous, path);
  }
  const bool replaces_document = kind == Kind::document && S_ISREG(previous.st_mode);
  if (replaces_document && faccessat(folder.get(), entry_.c_str(), W_OK, AT_EACCESS) != 0) refuse_output(path, errno);

  folder_ = std::move(folder);
  std::ignore = lock_previous();
  create_unnamed(kind == Kind::recording ? 0600 : 0666);
  if (kind == Kind::recording) flock(fd(), LOCK_EX | LOCK_NB);
  if (replaces_document && is_trusted_owner(previous.st_uid)) fchmod(fd(), previous.st_mode & 0777);
}

void OutputFile::create_unnamed(std::uint32_t mode) {
  file_ = FileDescriptor(openat(folder_.get(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
  if (file_ && access(path_in_proc(fd()).c_str(), F_OK) == 0) return;
  if (!file_ && errno != EOPNOTSUPP && errno != EISDIR) refuse_output(name_, errno);

  if (faccessat(folder_.get(), ".", W_OK, AT_EACCESS) != 0) refuse_output(name_, errno);
  file_ = FileDescriptor(memfd_create("regprof-output", MFD_CLOEXEC));
  if (!file_) refuse_output(name_, errno);
  // Creating the real file applies the umask.
  fchmod(fd(), mode);
  is_in_memory_ = true;
}

bool OutputFile::is_seekable() const {
  if (folder_) return true;
  struct stat status{};
  if (fstat(fd(), &status) != 0 || !S_ISREG(status.st_mode) || (fcntl(fd(), F_GETFL) & O_APPEND) != 0) return false;
  return !entry_.empty() || (status.st_size == 0 && lseek(fd(), 0, SEEK_CUR) == 0);
}

void OutputFile::publish() {
  if (!folder_) return;
  if (is_in_memory_) {
    publish_by_copy();
  } else {
    publish_by_link();
  }
  give_to_sudo_user(fd());
  folder_ = {};
}

std::optional<FileDescriptor> OutputFile::lock_previous() const {
  if (kind_ == Kind::recording) std::ignore = lock_entry(folder_.get(), entry_ + ".old", name_);
  return lock_entry(folder_.get(), entry_, name_);
}

bool OutputFile::keep_previous() {
  if (kind_ != Kind::recording) return false;
  if (renameat(folder_.get(), entry_.c_str(), folder_.get(), (entry_ + ".old").c_str()) == 0) return true;
  if (errno == ENOENT) return false;
  throw Error(fmt::format("cannot keep the previous {0} as {0}.old: {1}", printable(name_), errno_text(errno)),
              "Move one of them away, or choose another path with -o.");
}

void OutputFile::publish_by_link() {
  const int folder = folder_.get();
  const std::string unnamed = path_in_proc(fd());
  const auto link = [&] { return linkat(AT_FDCWD, unnamed.c_str(), folder, entry_.c_str(), AT_SYMLINK_FOLLOW) == 0; };
  // If the name is free, this takes it in one step, whoever else tries.
  if (link()) return;
  const std::optional<FileDescriptor> previous = lock_previous();
  const bool kept = previous && keep_previous();
  // A link cannot replace an entry, and renaming over it would need a second name, which a kill could leave behind.
  // The previous recording is still there if PATH.old was a hard link to it, for then renaming does nothing.
  if (previous && (kind_ == Kind::document || is_file_at(*previous, folder, entry_)))
    unlinkat(folder, entry_.c_str(), 0);
  if (link()) return;
  const int error = errno;
  if (error == EEXIST && kind_ == Kind::recording) refuse_busy_output(name_, entry_);
  if (kept) renameat(folder, (entry_ + ".old").c_str(), folder, entry_.c_str());
  refuse_output(name_, error);
}

void OutputFile::publish_by_copy() {
  const int folder = folder_.get();
  const std::string draft = fmt::format(".regprof-{}", getpid());
  struct stat status{};
  if (fstat(fd(), &status) != 0) refuse_output(name_, errno);
  const FileDescriptor copy(
      openat(folder, draft.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, status.st_mode & 0777));
  if (!copy) refuse_output(name_, errno);
  try {
    if (!copy_contents(fd(), copy.get(), status.st_size)) refuse_output(name_, errno);
    if (kind_ == Kind::recording) flock(copy.get(), LOCK_EX | LOCK_NB);
    const std::optional<FileDescriptor> previous = lock_previous();
    if (previous) keep_previous();
    // Renaming replaces silently, so a free name is first claimed by an empty file, which only one recorder can make.
    const FileDescriptor claim(previous ? -1
                                        : openat(folder, entry_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600));
    if (!previous && !claim && errno == EEXIST) refuse_busy_output(name_, entry_);
    if (claim) flock(claim.get(), LOCK_EX | LOCK_NB);
    if (renameat(folder, draft.c_str(), folder, entry_.c_str()) != 0) refuse_output(name_, errno);
  } catch (const Error&) {
    unlinkat(folder, draft.c_str(), 0);
    throw;
  }
  if (dup3(copy.get(), fd(), O_CLOEXEC) < 0) refuse_output(name_, errno);
}

}  // namespace regprof
