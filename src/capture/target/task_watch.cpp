#include "capture/target/task_watch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "capture/target/procfs.h"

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
  const std::optional<TaskStat> stat = parse_task_stat(buffer.data());
  return !stat || (is_process_ ? stat->has_process_ended() : stat->is_dead);
}

}  // namespace regprof
