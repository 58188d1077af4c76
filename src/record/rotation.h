#pragma once

#include <sys/types.h>

#include <chrono>
#include <deque>
#include <string>

#include "base/diagnostics.h"

namespace regprof {

struct RotationOptions {
  /// Zero means one file.
  std::chrono::nanoseconds interval{};
  /// How many finished files to keep. Zero means all.
  std::uint64_t keep = 0;
  /// A shell command, which gets each finished file's name as a further argument.
  std::string command;
};

/// Names the files of a long recording, hands each finished one to the user's command, and removes the oldest.
class Rotation {
 public:
  Rotation(std::string base_path, RotationOptions options, Diagnostics& diagnostics)
      : base_path_(std::move(base_path)), options_(std::move(options)), diagnostics_(diagnostics) {}

  /// The base path and the time now in UTC, so that names sort in time order.
  [[nodiscard]] std::string next_path();
  void file_finished(const std::string& path);
  /// Notes the commands that have ended, or waits for all, and removes the files that are no longer kept.
  void tidy(bool wait);

 private:
  struct FinishedFile {
    std::string path;
    /// While its command runs, a file is not removed.
    pid_t command_pid = 0;
  };

  pid_t start_command(const std::string& path);
  void reap(FinishedFile& file, bool wait);

  std::string base_path_;
  RotationOptions options_;
  Diagnostics& diagnostics_;
  std::chrono::milliseconds last_stamp_{};
  std::deque<FinishedFile> finished_;
};

}  // namespace regprof
