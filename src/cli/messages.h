#pragma once

#include <string_view>

#include "base/diagnostics.h"
#include "regprof/error.h"

namespace regprof {

/// The columns of the terminal behind `fd`, or zero if it is none.
[[nodiscard]] std::size_t terminal_columns(int fd);

/// Standard error: messages, and on a terminal one progress line below them.
class Messages {
 public:
  Messages() = default;
  Messages(const Messages&) = delete;
  Messages& operator=(const Messages&) = delete;
  ~Messages() { clear_progress(); }

  void show(Diagnostics::Kind kind, std::string_view text);
  void show(const Error& error);
  void clear_progress();

 private:
  void show_progress(std::string_view line);

  bool has_progress_ = false;
};

}  // namespace regprof
