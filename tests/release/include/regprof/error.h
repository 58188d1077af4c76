#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "regprof/export.h"

namespace regprof {

/// What stops a command. `what()` names the file or object and the cause; `remedy()` says what to do about it.
class REGPROF_API Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, std::string remedy = {})
      : std::runtime_error(cause), remedy_(std::move(remedy)) {}

  [[nodiscard]] const std::string& remedy() const noexcept { return remedy_; }

 private:
  std::string remedy_;
};

/// The request itself is wrong, such as an unknown register name. The program exits with status 2.
class REGPROF_API UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace regprof
