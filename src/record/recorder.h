#pragma once

#include "capture/capture_options.h"
#include "record/recording_sink.h"
#include "record/rotation.h"

namespace regprof {

struct RecorderOptions {
  CaptureOptions capture;
  std::string path = "regprof.data";
  RotationOptions rotation;
  std::vector<std::string> command_line;
  std::map<std::string, std::string> labels;
  /// Is told each file's path as soon as the file has it, when the file before it is finished. It must not block.
  std::function<void(const std::string& path)> on_new_file;
  /// Told of each file once it is finished, rotated or not, before a hook or retention can remove it. It runs on the
  /// thread that unwinds, so it must not wait long.
  std::function<void(const std::string& path)> on_file_finished;
  /// As in StreamOptions. The other threads start only when the recorder falls behind.
  unsigned jobs = 1;
};

struct RecorderSummary {
  std::uint64_t samples = 0;
  struct Stacks {
    std::uint64_t weight = 0;
    std::uint64_t whole_weight = 0;
  };
  /// By Event::index, the samples that had a user stack to unwind, and those of them that reached a root.
  std::vector<Stacks> stacks;
  CaptureFacts capture;
  TimeAccount time;
  RecordingTotals totals;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  /// The last file.
  std::string path;
  /// The command's.
  int exit_status = 0;
  /// A signal to regprof ended the recording.
  bool was_signalled = false;
  /// Set if a file lacks a successful --on-rotate command.
  std::optional<Error> hook_failure;

  /// Those of the event with the smallest share of whole ones.
  [[nodiscard]] Stacks worst_stacks() const;
};

/// Records until the target ends. The kernel's rings are drained on another thread; this one unwinds and writes.
RecorderSummary record_to_file(const RecorderOptions& options, Diagnostics& diagnostics);

/// "1,204 samples, 99.8% whole stacks, 3 lost"
[[nodiscard]] std::string describe_samples(const RecorderSummary& summary);

}  // namespace regprof
