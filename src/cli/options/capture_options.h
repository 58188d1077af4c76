#pragma once

#include "capture/capture_options.h"
#include "cli/command.h"

namespace regprof {

/// The options that say what to record and how, for `record` and `top`.
struct CaptureFlags {
  CaptureOptions capture;
  /// What `--user-regs=?` or `--intr-regs=?` asked for. If there is any, print it and record nothing.
  std::string listing;

  /// They write into this object. The last is the positional COMMAND.
  [[nodiscard]] std::vector<Option> options();
};

}  // namespace regprof
