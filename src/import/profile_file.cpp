#include "import/profile_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <thread>

#include "base/text/quantity.h"
#include "perfdata/read/input/byte_stream.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// Every pipe holds this much, and any gzip stream yields its first bytes from it.
constexpr std::size_t kPeekBytes = 4096;
constexpr std::size_t kMagicBytes = 8;

ssize_t peek_pipe(int fd, std::string& room) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return -1;
  const FileDescriptor read_end(ends[0]);
  const FileDescriptor write_end(ends[1]);
  const ssize_t count = tee(fd, write_end.get(), room.size(), 0);
  return count > 0 ? read(read_end.get(), room.data(), room.size()) : count;
}

/// The bytes that a read would now give first. They stay where they are.
std::string peek(int fd, mode_t mode) {
  std::string bytes(kPeekBytes, '\0');
  const ssize_t count = S_ISFIFO(mode)   ? peek_pipe(fd, bytes)
                        : S_ISSOCK(mode) ? recv(fd, bytes.data(), bytes.size(), MSG_PEEK)
                                         : pread(fd, bytes.data(), bytes.size(), lseek(fd, 0, SEEK_CUR));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

/// The first bytes of what a file that starts with `start` holds, inside any compression.
std::string magic_of(const std::string& start) {
  const Bytes bytes = std::as_bytes(std::span(start));
  if (!is_compressed_file(bytes)) return start.substr(0, kMagicBytes);
  std::string magic(kMagicBytes, '\0');
  magic.resize(decompressed(bytes, stream_of(bytes))->read(std::as_writable_bytes(std::span(magic))));
  return magic;
}

bool starts_other_file(int fd, mode_t mode) {
  constexpr std::string_view kGzipStart = "\x1f\x8b";
  while (true) {
    pollfd state{.fd = fd, .events = POLLIN | POLLRDHUP};
    poll(&state, 1, -1);
    const bool can_grow = !S_ISREG(mode) && (state.revents & ~POLLIN) == 0;
    const std::string start = peek(fd, mode);
    // Only recordings come under zstd, which gives nothing before a whole block.
    if (is_compressed_file(std::as_bytes(std::span(start))) && !start.starts_with(kGzipStart)) return false;
    const std::string magic = magic_of(start);
    if (magic.size() == kMagicBytes || start.size() == kPeekBytes || !can_grow) {
      const auto is_perfs = [&](std::string_view perfs) { return perfs.starts_with(magic); };
      return std::ranges::none_of(std::array{"PERFILE2", "2ELIFREP", "PERFFILE"}, is_perfs);
    }
    // A pipe that holds something is always readable, so poll cannot wait for more.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

/// A named FIFO cannot be opened twice: its writer would die or leave in between.
bool can_be_reopened(const std::string& path) {
  struct stat status{};
  struct statfs file_system{};
  if (stat(path.c_str(), &status) != 0 || statfs(path.c_str(), &file_system) != 0) return false;
  return S_ISREG(status.st_mode) || file_system.f_type == PIPEFS_MAGIC;
}

}  // namespace

void check_entry_count(std::size_t count) {
  if (count > limits::kImportedEntries)
    throw Error("it has more than 20 million lines or entries", "Sum its equal stacks first, or split it.");
}

FileDescriptor open_unless_recording(const std::string& path) {
  if (path != "-" && !can_be_reopened(path)) return {};
  FileDescriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return {};
  if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode)) return {};
  try {
    return starts_other_file(file.get(), status.st_mode) ? std::move(file) : FileDescriptor();
  } catch (const Error&) {
    // The compression is damaged, which the reader of recordings reports.
    return {};
  }
}

ProfileFile::ProfileFile(FileDescriptor file) : file_(gzdopen(file.get(), "rb"), gzclose) {
  if (!file_) throw std::bad_alloc();
  fcntl(file.get(), F_SETFL, fcntl(file.get(), F_GETFL) & ~O_NONBLOCK);
  file.release();
}

bool ProfileFile::read_more() {
  constexpr unsigned kStep = 64 << 10;
  const std::size_t size = bytes_.size();
  bytes_.resize(size + kStep);
  const int count = gzread(file_.get(), bytes_.data() + size, kStep);
  bytes_.resize(size + static_cast<std::size_t>(std::max(count, 0)));
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) throw Error(errno_text(errno));
  if (status != Z_OK) {
    throw Error(status == Z_BUF_ERROR ? "its gzip data is cut off" : "its gzip data is corrupt",
                "Copy it again from where it was made.");
  }
  if (bytes_.size() > limits::kImportedBytes) {
    throw Error(
        fmt::format("it holds more than {}, the limit for another tool's profile", format_size(limits::kImportedBytes)),
        "Split it, and give each part with its own -i.");
  }
  return count > 0;
}

std::string_view ProfileFile::start() {
  if (bytes_.empty()) read_more();
  return bytes_;
}

std::string_view ProfileFile::contents() {
  while (read_more()) {
  }
  return bytes_;
}

}  // namespace regprof
