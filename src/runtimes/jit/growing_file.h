#pragma once

#include <string>

#include "base/os/file.h"

namespace regprof {

/// A file that another process appends to, or writes anew.
class GrowingFile {
 public:
  struct News {
    /// Some of what has not been consumed. Empty at the end.
    std::string bytes;
    bool reaches_end = true;
    bool is_from_start = false;
    /// CLOCK_REALTIME
    std::int64_t modified_s = 0;
    std::int64_t modified_ns = 0;
  };

  explicit GrowingFile(FileDescriptor file) : file_(std::move(file)) {}

  /// Up to some megabytes, so that a large file does not take as much memory.
  [[nodiscard]] News read();
  /// `bytes` is a prefix of the last news.
  void consume(std::string_view bytes);

  [[nodiscard]] bool is_unlinked() const;
  [[nodiscard]] int descriptor() const { return file_.get(); }

 private:
  FileDescriptor file_;
  std::uint64_t consumed_ = 0;
  /// The last bytes that were consumed. If the file no longer has them there, it was written anew.
  std::string witness_;
};

}  // namespace regprof
