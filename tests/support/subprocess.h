#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "base/os/file.h"

namespace regprof::test {

using Arguments = std::vector<std::string>;

struct RunOptions {
  std::string folder;
  /// Each as "NAME=value".
  std::vector<std::string> environment;
  std::string input_file = "/dev/null";
  /// Run as "nobody", if the tests run as root.
  bool unprivileged = false;
};

struct RunResult {
  /// The exit status, or 128 plus the signal.
  int status = 0;
  std::string out;
  std::string err;
};

/// A child in a process group of its own. The group is killed if the child is not waited for.
class Subprocess {
 public:
  explicit Subprocess(const Arguments& command, const RunOptions& options = {});
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Waits until `text` is in its standard output or error. False if that takes a minute.
  [[nodiscard]] bool wait_for_output(std::string_view text) const;
  RunResult wait();

 private:
  FileDescriptor out_;
  FileDescriptor err_;
  pid_t pid_ = -1;
};

RunResult run(const Arguments& command, const RunOptions& options = {});
/// The standard output of a command that must succeed.
std::string output_of(const Arguments& command, const RunOptions& options = {});

/// The built program.
std::string regprof_path();
/// Runs the built program. An unprivileged run takes a copy, as the build folder may be closed to other users.
RunResult run_regprof(Arguments arguments, const RunOptions& options = {});
/// Its standard output, from a run that must succeed.
std::string regprof_output(Arguments arguments, const RunOptions& options = {});

bool has_program(const std::string& name);

/// Compiles a source file of the project and returns the program. The result is kept in the build folder, under a
/// name that the source's text and the flags decide, so do not change it. Copy it to run it unprivileged.
std::string compile(const std::string& source, const Arguments& flags, const std::string& compiler = "gcc");

}  // namespace regprof::test

#define REQUIRE_PROGRAM(name) \
  if (!::regprof::test::has_program(name)) GTEST_SKIP() << (name) << " is not installed"
#define REQUIRE_ROOT() \
  if (geteuid() != 0) GTEST_SKIP() << "needs root"
