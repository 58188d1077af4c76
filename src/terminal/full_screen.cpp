#include "terminal/full_screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <tuple>

#include "base/os/file.h"

namespace regprof {
namespace {

// Signal handlers use these.
termios users_terminal_settings;
std::atomic<bool> was_terminal_retaken;

void send_to_terminal(std::string_view text) { std::ignore = write_all(STDOUT_FILENO, bytes_of(text)); }

/// Switches to the alternate screen, hides the cursor and turns wrapping off. Ctrl-C and Ctrl-Z keep their meaning.
void take_terminal() {
  termios settings = users_terminal_settings;
  settings.c_lflag &= ~tcflag_t{ICANON | ECHO};
  settings.c_cc[VMIN] = 0;
  settings.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &settings);
  send_to_terminal("\033[?1049h\033[?25l\033[?7l");
}

void give_terminal_back() {
  send_to_terminal("\033[0m\033[?7h\033[?25h\033[?1049l");
  tcsetattr(STDIN_FILENO, TCSANOW, &users_terminal_settings);
}

void leave_terminal_on_signal(int signal);

void catch_for_terminal(int signal) {
  struct sigaction action{};
  action.sa_handler = leave_terminal_on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

void leave_terminal_on_signal(int signal) {
  const int saved_errno = errno;
  give_terminal_back();
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
  // Only a stopping signal returns here, once the process is continued.
  catch_for_terminal(signal);
  take_terminal();
  was_terminal_retaken = true;
  errno = saved_errno;
}

bool ends_or_suspends(int signal) {
  return signal != SIGCHLD && signal != SIGCONT && signal != SIGURG && signal != SIGWINCH && signal != SIGTTIN &&
         signal != SIGTTOU;
}

}  // namespace

bool FullScreen::is_available() {
  const char* type = std::getenv("TERM");
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 &&
         (type == nullptr || std::string_view(type) != "dumb");
}

FullScreen::FullScreen(bool color) : color_(color) {
  tcgetattr(STDIN_FILENO, &users_terminal_settings);
  // A signal that has a handler already, such as SIGINT, ends the command in the ordinary way.
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction current{};
    if (!ends_or_suspends(signal) || sigaction(signal, nullptr, &current) != 0 || current.sa_handler != SIG_DFL)
      continue;
    catch_for_terminal(signal);
    caught_signals_.push_back(signal);
  }
  take_terminal();
}

FullScreen::~FullScreen() {
  give_terminal_back();
  for (const int signal : caught_signals_) std::signal(signal, SIG_DFL);
}

FullScreen::Size FullScreen::size() {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0 || window.ws_row == 0) return {80, 24};
  return {window.ws_col, window.ws_row};
}

std::string FullScreen::read_input() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  std::array<char, 256> typed{};
  const ssize_t count = poll(&input, 1, 0) > 0 ? read(STDIN_FILENO, typed.data(), typed.size()) : 0;
  return {typed.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

bool FullScreen::needs_drawing() const { return was_terminal_retaken || size() != drawn_size_; }

void FullScreen::draw(const std::vector<TextLine>& lines) {
  was_terminal_retaken = false;
  drawn_size_ = size();
  // Each line is overwritten in place, since clearing the screen first would flicker.
  std::string frame = "\033[H";
  for (const TextLine& line : lines) {
    frame += "\033[2K" + paint(line.text, color_ || line.ink == Ink::selected ? line.ink : Ink::plain);
    if (&line != &lines.back()) frame += "\r\n";
  }
  send_to_terminal(frame);
}

}  // namespace regprof
