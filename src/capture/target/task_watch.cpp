#include "capture/target/task_watch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/text/text.h"

namespace regprof {

TaskWatch TaskWatch::of_process(std::uint32_t pid) {
  TaskWatch watch = of_thread(pid);
  watch.is_process_ = true;
  watch.pidfd_ = FileDescriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  return watch;
}

TaskWatch TaskWatch::of_thread(std::uint32_t tid) {
  TaskWatch watch;
  watch.stat_ = FileDescriptor(open(fmt::format("/proc/{0}/task/{0}/stat", tid).c_str(), O_RDONLY | O_CLOEXEC));
  return watch;
}

bool TaskWatch::has_ended() const {
  if (pidfd_) {
    pollfd request{.fd = pidfd_.get(), .events = POLLIN};
    return poll(&request, 1, 0) > 0;
  }
  std::array<char, 1024> buffer{};
  if (pread(stat_.get(), buffer.data(), buffer.size() - 1, 0) <= 0) return true;
  // The fields follow the task's name, which can hold anything.
  const std::string_view line = buffer.data();
  const std::vector<std::string_view> fields = split(line.substr(line.rfind(')') + 1), ' ');
  constexpr std::size_t kThreadCountField = 17;
  if (fields.size() <= kThreadCountField) return true;
  const bool is_dead = fields[0] == "Z" || fields[0] == "X";
  return is_dead && (!is_process_ || parse_unsigned(fields[kThreadCountField]).value_or(0) <= 1);
}

}  // namespace regprof
