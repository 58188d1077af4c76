#include "base/os/isolated_function.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "regprof/error.h"

namespace regprof {
namespace {

/// Each packet starts with a dummy byte, because recv() returns 0 both for an empty packet and for a closed socket.
bool send_packet(int socket, Bytes contents, ByteBuffer& packet) {
  const std::size_t size = std::min(contents.size(), IsolatedFunction::kMostBytes);
  std::ranges::copy(contents.first(size), packet.begin() + 1);
  return TEMP_FAILURE_RETRY(send(socket, packet.data(), size + 1, MSG_NOSIGNAL)) > 0;
}

std::optional<Bytes> receive_packet(int socket, ByteBuffer& packet) {
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket, packet.data(), packet.size(), 0));
  if (size <= 0) return std::nullopt;
  return Bytes(packet).subspan(1, static_cast<std::size_t>(size) - 1);
}

[[noreturn]] void serve_calls(int socket, const std::function<std::string(Bytes)>& function,
                              ByteBuffer& packet) noexcept {
  socket = fcntl(socket, F_DUPFD, STDERR_FILENO + 1);
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(SIGPROF, SIG_DFL);
  while (const std::optional<Bytes> argument = receive_packet(socket, packet)) {
    const itimerval one_second{.it_value = {.tv_sec = 1}};
    setitimer(ITIMER_PROF, &one_second, nullptr);
    if (!send_packet(socket, bytes_of(function(*argument)), packet)) break;
  }
  _exit(0);
}

}  // namespace

IsolatedFunction::IsolatedFunction(const std::function<std::string(Bytes)>& function) : packet_(kMostBytes + 1) {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0) child_ = fork();
  socket_ = FileDescriptor(ends[0]);
  const FileDescriptor childs_end(ends[1]);
  if (child_ < 0) throw Error("cannot start a process: " + errno_text(errno), "Raise `ulimit -u` or `ulimit -n`.");
  if (child_ != 0) return;
  socket_ = {};
  serve_calls(childs_end.get(), function, packet_);
}

IsolatedFunction::~IsolatedFunction() {
  // A process forked since then may have inherited our end, so close() would not give the child an end of file.
  shutdown(socket_.get(), SHUT_RDWR);
  TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
}

std::optional<std::string> IsolatedFunction::operator()(Bytes argument) {
  const auto result =
      send_packet(socket_.get(), argument, packet_) ? receive_packet(socket_.get(), packet_) : std::nullopt;
  return result ? std::optional(std::string(text_of(*result))) : std::nullopt;
}

}  // namespace regprof
