#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "base/bytes.h"

namespace regprof {

/// Owns a file descriptor, or none.
class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(other.release()) {}
  FileDescriptor& operator=(FileDescriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

/// The message for an errno value, as strerror gives it.
[[nodiscard]] std::string errno_text(int error);

/// An O_PATH descriptor names a file without opening it, so no driver runs and nothing blocks. For `root`, see below.
[[nodiscard]] FileDescriptor open_path_only(const std::string& path, const std::string& root);

/// Opens a path that a recording or another process chose. A FIFO or a device is refused before it is opened, and
/// below a `root` neither links nor ".." lead out. On failure errno says why.
[[nodiscard]] FileDescriptor open_regular_file(const std::string& path, const std::string& root = {});

/// Everything from the descriptor's position on; none if it cannot be read. Works on /proc, where sizes are zero.
[[nodiscard]] std::optional<std::string> read_to_end(int fd);
[[nodiscard]] std::optional<std::string> read_file(const std::string& path);

/// Writes all of `data`. On failure errno says why.
[[nodiscard]] bool write_all(int fd, Bytes data);
/// The same to a pipe, a socket or a terminal. It blocks as long as needed until `is_interrupted` returns true. From
/// then on it fails with ETIMEDOUT if the reader takes nothing for `timeout`.
[[nodiscard]] bool write_all_to_stream(int fd, Bytes data, const std::function<bool()>& is_interrupted,
                                       std::chrono::milliseconds timeout);

}  // namespace regprof
