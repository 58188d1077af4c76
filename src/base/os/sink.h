#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "regprof/error.h"

namespace regprof {

/// The reader of our output has gone, as `head` does. That ends a command quietly.
class OutputClosed : public Error {
 public:
  OutputClosed() : Error("the output was closed") {}
};

/// Buffered output to a descriptor, or into memory.
class Sink {
 public:
  /// Collects the output in memory, for `text()`.
  Sink() = default;
  /// Borrows `fd`. `name` is what an error calls it. The owner calls `flush()` last.
  Sink(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

  void write(std::string_view text) {
    buffer_ += text;
    flush_if_full();
  }
  void write(char character) {
    buffer_ += character;
    flush_if_full();
  }

  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
#if FMT_VERSION >= 100000
    print_erased(format.get(), fmt::make_format_args(args...));
#else
    print_erased(format, fmt::make_format_args(args...));
#endif
  }

  void flush();
  [[nodiscard]] const std::string& text() const { return buffer_; }
  [[nodiscard]] std::string take_text() && { return std::move(buffer_); }

 private:
  void print_erased(fmt::string_view format, fmt::format_args args);
  void flush_if_full() {
    if (buffer_.size() >= 65536) flush();
  }

  int fd_ = -1;
  std::string name_;
  std::string buffer_;
};

}  // namespace regprof
