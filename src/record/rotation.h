#pragma once

#include <sys/types.h>

#include <chrono>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "base/diagnostics.h"
#include "base/text/dates.h"
#include "regprof/error.h"

namespace regprof {

struct RotationOptions {
  /// Zero means one file.
  std::chrono::nanoseconds interval{};
  /// How many finished files to keep. Zero means all.
  std::uint64_t keep = 0;
  /// How long after its end a file is kept, and how much room the finished files may take. Zero means no limit. Unlike
  /// `keep`, these count the files that earlier runs with the same base path have left.
  std::chrono::nanoseconds keep_for{};
  std::uint64_t keep_bytes = 0;
  /// The hook: a shell command, which gets each finished file's name as a further argument.
  std::string command;

  [[nodiscard]] bool removes_files() const { return keep != 0 || keep_for.count() != 0 || keep_bytes != 0; }
};

/// Names the files of a long recording, runs the user's hook on each finished one, and removes the oldest.
///
/// A hook is taken to archive its file, so a file is removed only after its hook has succeeded. Both the hooks
/// that run and the files that wait are bounded, so that a dead archive fills neither the process table nor the disk.
class Rotation {
 public:
  /// Further hooks wait for their turn, in the order of their files.
  static constexpr std::size_t kMostRunningHooks = 4;
  /// How many files stay beyond the limits because their hooks failed or have not started.
  static constexpr std::size_t kMostUnarchivedFiles = 100;

  Rotation(std::string base_path, RotationOptions options, Diagnostics& diagnostics);
  Rotation(const Rotation&) = delete;
  Rotation& operator=(const Rotation&) = delete;
  ~Rotation();

  /// A path that is not taken: the base path and the date in UTC, so that names sort in time order.
  [[nodiscard]] std::string next_path(std::uint64_t date_ns = date_now_ns());
  void file_finished(const std::string& path);
  /// Collects the hooks that have ended, starts those that are next, and removes the files that are no longer kept.
  void update();
  /// Waits for all hooks. Once `should_give_up` says so, those that run are ended and the others never start.
  void finish(const std::function<bool()>& should_give_up);

  /// None unless a hook failed, was ended or never ran.
  [[nodiscard]] std::optional<Error> failure() const;

 private:
  enum class HookState : std::uint8_t { waiting, running, succeeded, failed };
  struct FinishedFile {
    std::string path;
    HookState hook = HookState::waiting;
    /// While the hook runs. It leads a process group.
    pid_t hook_pid = 0;
    std::uint64_t bytes = 0;
    /// Its modification time.
    std::uint64_t end_date_ns = 0;
    bool is_of_earlier_run = false;
    /// Newer files have used up one of the limits.
    bool is_expired = false;
  };

  [[nodiscard]] std::size_t count_hooks(HookState state) const;
  [[nodiscard]] static std::optional<FinishedFile> look_at(const std::string& path);
  void adopt_earlier_files();
  void mark_expired_files();
  void start_hooks();
  void collect_hooks();
  void mark_failed(FinishedFile& file, std::string_view how);
  void remove_old_files();
  void abandon_hooks();

  std::string base_path_;
  RotationOptions options_;
  Diagnostics& diagnostics_;
  std::uint64_t last_stamp_ns_ = 0;
  /// Oldest first: those that have a hook to finish, or that a limit may yet remove.
  std::deque<FinishedFile> files_;
  /// Whether a hook runs or waits. Otherwise nothing changes until the next file.
  bool has_hooks_to_finish_ = false;
  std::uint64_t failed_hooks_ = 0;
  std::uint64_t removed_unarchived_ = 0;
  /// The oldest and the newest file whose hook failed.
  std::string first_failed_;
  std::string last_failed_;
  bool was_sigchld_ignored_ = false;
};

}  // namespace regprof
