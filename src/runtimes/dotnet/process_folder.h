#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/os/file.h"

namespace regprof::dotnet {

/// A process's folder in /proc. It stays that process's, also once the pid is used again.
class ProcessFolder {
 public:
  struct OpenFile {
    std::string number;
    /// As /proc shows it, such as "socket:[7]" or "/tmp/a (deleted)".
    std::string path;
  };

  explicit ProcessFolder(std::uint32_t pid);

  [[nodiscard]] std::uint32_t pid() const { return pid_; }
  /// For this process to open.
  [[nodiscard]] std::string path_of(std::string_view entry) const;
  [[nodiscard]] bool is_running() const;

  /// Empty if it has ended, or is not ours to look at.
  [[nodiscard]] std::vector<OpenFile> open_files() const;
  [[nodiscard]] bool still_has(const OpenFile& file) const;
  /// For reading, and only if it is a regular file.
  [[nodiscard]] FileDescriptor reopen(const OpenFile& file) const;
  /// An O_PATH descriptor for what a path means to the process.
  [[nodiscard]] FileDescriptor locate(const std::string& path) const;
  /// A regular file by such a path. That works after the process has ended, if it had the recorder's root folder.
  [[nodiscard]] FileDescriptor open_by_path(const std::string& path) const;

  /// From the environment that it started with.
  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const;
  /// The variable DOTNET_name, or else COMPlus_name.
  [[nodiscard]] std::optional<std::string> setting(std::string_view name) const;

 private:
  std::uint32_t pid_;
  FileDescriptor folder_;
  bool has_other_root_ = false;
};

}  // namespace regprof::dotnet
