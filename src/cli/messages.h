#pragma once

#include <string_view>

#include "base/diagnostics.h"
#include "base/os/file.h"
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

  void show_only_problems() { is_quiet_ = true; }
  /// Another program may write to the terminal. The progress line then keeps to the right margin, and stops for good
  /// at the first such write.
  void share_terminal();

 private:
  void show_progress(std::string_view line);
  void write(std::string_view text) const;
  [[nodiscard]] bool has_lost_terminal() const;

  /// While the terminal is shared: our way to it, and an inotify descriptor that is readable once others have written.
  FileDescriptor own_way_;
  FileDescriptor others_writes_;
  bool cannot_watch_ = false;
  bool is_quiet_ = false;
  bool has_progress_ = false;
};

}  // namespace regprof
