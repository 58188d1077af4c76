#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/os/file.h"

namespace regprof {

/// Runs a command in two steps, so that events can be opened on it in between.
///
/// The child is never stopped: it waits by reading a socket, and exits if we die first. It keeps the signals, limits,
/// terminal and descriptors that this process had when the Launcher was made.
class Launcher {
 public:
  /// `user` is a name or a number, or empty for our own. `extra_variables` are each "NAME=value". Throws Error.
  Launcher(const std::vector<std::string>& command, const std::string& user,
           std::vector<std::string> extra_variables = {});
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] uid_t user() const { return user_; }

  /// Lets the child exec, and returns once it has. Throws Error if it cannot.
  void release();
  void send(int signal) const;
  /// The exit status, or 128 plus the signal.
  int wait();

 private:
  std::string program_;
  FileDescriptor channel_;
  pid_t pid_ = -1;
  uid_t user_ = 0;
  bool is_reaped_ = false;
  int status_ = 0;
  bool ignored_children_ = false;
};

}  // namespace regprof
