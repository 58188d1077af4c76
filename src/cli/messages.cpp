#include "cli/messages.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <tuple>

#include "base/escape.h"
#include "base/file.h"

namespace regprof {
namespace {

void write_to_stderr(std::string_view text) { std::ignore = write_all(STDERR_FILENO, bytes_of(text)); }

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
  if (kind == Diagnostics::Kind::progress) return show_progress(text);
  clear_progress();
  write_to_stderr((kind == Diagnostics::Kind::warning ? "regprof: warning: " : "regprof: ") +
                  message_lines(text, "  "));
}

void Messages::show(const Error& error) {
  clear_progress();
  write_to_stderr("regprof: error: " + message_lines(error.what(), "  "));
  if (!error.remedy().empty()) write_to_stderr("  " + message_lines(error.remedy(), "  "));
}

void Messages::clear_progress() {
  if (std::exchange(has_progress_, false)) write_to_stderr("\033[K");
}

void Messages::show_progress(std::string_view line) {
  const std::size_t columns = terminal_columns(STDERR_FILENO);
  const bool is_in_background = columns != 0 && tcgetpgrp(STDERR_FILENO) > 0 && tcgetpgrp(STDERR_FILENO) != getpgrp();
  if (line.empty() || columns == 0 || is_in_background) return clear_progress();
  // The cursor is saved and put back, so the line trails what a recorded command prints and never overwrites it.
  // Wrapping is off meanwhile.
  write_to_stderr(fmt::format("\0337\033[?7l{}\033[K\033[?7h\0338", printable(line)));
  has_progress_ = true;
}

}  // namespace regprof
