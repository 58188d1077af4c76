#pragma once

#include <sys/types.h>

#include "base/os/file.h"
#include "doctor/specimen.h"

namespace regprof::doctor {

/// A child that waits to execute a specimen from memory. It is killed with this object, or with this process.
class SpecimenProcess {
 public:
  /// It runs on `cpu` alone, unless that is -1. Throws Verdict.
  SpecimenProcess(const Specimen& specimen, int cpu);
  SpecimenProcess(const SpecimenProcess&) = delete;
  SpecimenProcess& operator=(const SpecimenProcess&) = delete;
  ~SpecimenProcess();

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// A path to the specimen's file.
  [[nodiscard]] std::string path() const;

  void release() const;
  /// Throws Verdict, with the reason, if the exec failed or the specimen has ended.
  void require_alive() const;
  [[nodiscard]] std::uint64_t cpu_time_ns() const;

 private:
  Abi abi_;
  FileDescriptor file_;
  /// One byte goes out to start it, and the errno value comes back if it cannot.
  FileDescriptor line_;
  pid_t pid_ = -1;
};

}  // namespace regprof::doctor
