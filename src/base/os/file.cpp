#include "base/os/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <system_error>

namespace regprof {
namespace {

/// For kernels before 5.6, and sandboxes that refuse openat2: a path that resolves outside the root is refused.
FileDescriptor open_path_only_by_real_path(const std::string& path, const std::string& root) {
  std::error_code error;
  const std::string real_root = (std::filesystem::canonical(root, error) / "").string();
  const std::string real_path = std::filesystem::canonical(root + "/" + path, error).string();
  if (error || !real_path.starts_with(real_root)) {
    errno = ENOENT;
    return {};
  }
  return FileDescriptor(open(real_path.c_str(), O_PATH | O_CLOEXEC));
}

}  // namespace

FileDescriptor open_path_only(const std::string& path, const std::string& root) {
  if (root.empty()) return FileDescriptor(open(path.c_str(), O_PATH | O_CLOEXEC));
  const FileDescriptor folder(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return {};
  open_how how{.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  FileDescriptor found(static_cast<int>(syscall(SYS_openat2, folder.get(), path.c_str(), &how, sizeof how)));
  if (!found && (errno == ENOSYS || errno == EPERM)) return open_path_only_by_real_path(path, root);
  return found;
}

FileDescriptor::~FileDescriptor() {
  const int saved_errno = errno;
  if (fd_ >= 0) close(fd_);
  errno = saved_errno;
}

std::string errno_text(int error) { return std::generic_category().message(error); }

FileDescriptor open_regular_file(const std::string& path, const std::string& root) {
  const FileDescriptor located = open_path_only(path, root);
  struct stat status{};
  if (!located || fstat(located.get(), &status) != 0) return {};
  if (!S_ISREG(status.st_mode)) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return {};
  }
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  FileDescriptor file(open(fmt::format("/proc/self/fd/{}", located.get()).c_str(), kFlags));
  if (file || errno != ENOENT) return file;

  // Without /proc the path is resolved a second time, so check that it still names the same file.
  file = FileDescriptor(open((root.empty() ? path : root + "/" + path).c_str(), kFlags));
  struct stat reopened{};
  if (!file || fstat(file.get(), &reopened) != 0) return {};
  if (reopened.st_dev == status.st_dev && reopened.st_ino == status.st_ino) return file;
  errno = ENOENT;
  return {};
}

std::optional<std::string> read_to_end(int fd) {
  std::string text;
  // Reserving the size saves reallocating for a large file.
  constexpr off_t kMostReserved = off_t{64} << 20;
  struct stat status{};
  if (fstat(fd, &status) == 0 && status.st_size < kMostReserved) text.reserve(static_cast<std::size_t>(status.st_size));
  std::array<char, 65536> block;
  while (true) {
    const ssize_t count = read(fd, block.data(), block.size());
    if (count == 0) return text;
    if (count > 0) text.append(block.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) return std::nullopt;
  }
}

std::optional<std::string> read_file(const std::string& path) {
  const FileDescriptor file = open_regular_file(path);
  return file ? read_to_end(file.get()) : std::nullopt;
}

bool write_all(int fd, Bytes data) {
  while (!data.empty()) {
    const ssize_t count = write(fd, data.data(), data.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) data = data.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

bool write_all_to_stream(int fd, Bytes data, const std::function<bool()>& is_interrupted,
                         std::chrono::milliseconds timeout) {
  constexpr std::chrono::milliseconds kPollInterval{100};
  for (std::chrono::milliseconds waited{}; !data.empty();) {
    pollfd room{.fd = fd, .events = POLLOUT};
    if (poll(&room, 1, kPollInterval.count()) > 0) {
      // After POLLOUT, a write of up to PIPE_BUF bytes does not block.
      const Bytes piece = data.first(std::min<std::size_t>(data.size(), PIPE_BUF));
      if (!write_all(fd, piece)) return false;
      data = data.subspan(piece.size());
      waited = {};
    } else if (is_interrupted()) {
      waited += kPollInterval;
      if (waited < timeout) continue;
      errno = ETIMEDOUT;
      return false;
    }
  }
  return true;
}

}  // namespace regprof
