#include "base/os/sink.h"

#include <fmt/format.h>

#include <cerrno>
#include <iterator>

#include "base/os/file.h"

namespace regprof {

void Sink::print_erased(fmt::string_view format, fmt::format_args args) {
  fmt::memory_buffer line;
  fmt::vformat_to(fmt::appender(line), format, args);
  write({line.data(), line.size()});
}

void Sink::flush() {
  if (fd_ < 0) return;
  const bool written = write_all(fd_, bytes_of(buffer_));
  const int error = errno;
  buffer_.clear();
  if (written) return;
  if (error == EPIPE) throw OutputClosed();
  throw Error(fmt::format("cannot write {}: {}", name_, errno_text(error)), "Free some space, or write elsewhere.");
}

}  // namespace regprof
