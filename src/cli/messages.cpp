#include "cli/messages.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <tuple>

#include "base/text/escape.h"

namespace regprof {
namespace {

/// Messages quote names from recordings, so only their own line breaks reach the terminal as they are.
std::string message_lines(std::string_view text, std::string_view indent) {
  const std::size_t end = text.find('\n');
  const std::string line = printable(text.substr(0, end)) + "\n";
  return end == std::string_view::npos ? line
                                       : line + std::string(indent) + message_lines(text.substr(end + 1), indent);
}

}  // namespace

std::size_t terminal_columns(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col != 0 ? size.ws_col : 80;
}

void Messages::show(Diagnostics::Kind kind, std::string_view text) {
  if (is_quiet_ && kind != Diagnostics::Kind::warning) return;
  if (kind == Diagnostics::Kind::progress) return show_progress(text);
  clear_progress();
  write((kind == Diagnostics::Kind::warning ? "regprof: warning: " : "regprof: ") + message_lines(text, "  "));
}

void Messages::show(const Error& error) {
  clear_progress();
  write("regprof: error: " + message_lines(error.what(), "  "));
  if (!error.remedy().empty()) write("  " + message_lines(error.remedy(), "  "));
}

void Messages::share_terminal() {
  if (isatty(STDERR_FILENO) == 0) return;
  // What goes through /dev/tty is no event of the terminal's own device, so only the others' writes are.
  if (tcgetsid(STDERR_FILENO) == getsid(0)) own_way_ = FileDescriptor(open("/dev/tty", O_WRONLY | O_CLOEXEC));
  others_writes_ = FileDescriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  // Without the watch there is no telling, and the command's output matters more than ours.
  cannot_watch_ = !own_way_ || inotify_add_watch(others_writes_.get(), "/proc/self/fd/2", IN_MODIFY) < 0;
}

bool Messages::has_lost_terminal() const {
  pollfd event{.fd = others_writes_.get(), .events = POLLIN};
  return cannot_watch_ || poll(&event, 1, 0) > 0;
}

void Messages::write(std::string_view text) const {
  std::ignore = write_all(own_way_ ? own_way_.get() : STDERR_FILENO, bytes_of(text));
}

void Messages::clear_progress() {
  if (std::exchange(has_progress_, false) && !has_lost_terminal()) write("\033[K");
}

void Messages::show_progress(std::string_view line) {
  const std::size_t columns = terminal_columns(STDERR_FILENO);
  const bool is_in_background = columns != 0 && tcgetpgrp(STDERR_FILENO) > 0 && tcgetpgrp(STDERR_FILENO) != getpgrp();
  if (line.empty() || columns == 0 || is_in_background || has_lost_terminal()) return clear_progress();
  const std::size_t column = others_writes_ && columns > line.size() ? columns - line.size() : 1;
  // The cursor is saved and put back, and wrapping is off meanwhile.
  write(fmt::format("\0337\033[?7l\033[K\033[{}G{}\033[?7h\0338", column, printable(line)));
  has_progress_ = true;
}

}  // namespace regprof
