#pragma once

#include <cstdint>

#include "base/os/file.h"

namespace regprof {

/// Tells when a process or a thread has ended. It holds the task itself, so a reused number does not fool it.
class TaskWatch {
 public:
  [[nodiscard]] static TaskWatch of_process(std::uint32_t pid);
  [[nodiscard]] static TaskWatch of_thread(std::uint32_t tid);

  [[nodiscard]] bool has_ended() const;
  /// A pidfd, readable once the task has ended. -1 for a thread and before Linux 5.3: then poll `has_ended`.
  [[nodiscard]] int fd() const { return pidfd_.get(); }

 private:
  FileDescriptor pidfd_;
  FileDescriptor stat_;
  bool is_process_ = false;
};

}  // namespace regprof
