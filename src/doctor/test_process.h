#pragma once

#include <sys/types.h>

#include "base/os/file.h"
#include "doctor/test_program.h"

namespace regprof::doctor {

/// A child that waits to execute a test program from memory. It is killed with this object, or with this process.
class TestProcess {
 public:
  /// It runs on `cpu` alone, unless that is -1. Throws EarlyFinding.
  TestProcess(const TestProgram& program, int cpu);
  TestProcess(const TestProcess&) = delete;
  TestProcess& operator=(const TestProcess&) = delete;
  ~TestProcess();

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// A path to the test program's file.
  [[nodiscard]] std::string path() const;

  void release() const;
  /// Throws EarlyFinding, with the reason, if the exec failed or the test program has ended.
  void require_alive() const;
  [[nodiscard]] std::uint64_t cpu_time_ns() const;

 private:
  Abi abi_;
  FileDescriptor file_;
  /// A byte that we send makes the child exec. If that fails, it sends the errno value back.
  FileDescriptor socket_;
  pid_t pid_ = -1;
};

}  // namespace regprof::doctor
