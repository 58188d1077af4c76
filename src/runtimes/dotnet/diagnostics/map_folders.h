#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "runtimes/dotnet/process_folder.h"

namespace regprof::dotnet {

/// The folders in which a runtime may create its perf map, while it is told to. It would overwrite a file of that name,
/// so one that is there is renamed for as long as this object lasts.
class MapFolders {
 public:
  /// What `take_map` adds to the name. /proc keeps showing it, which tells another recorder whose the map is.
  static constexpr std::string_view kTakenMark = ".regprof";

  /// `own_pid` is the process's in its own namespace.
  MapFolders(const ProcessFolder& process, std::uint32_t own_pid);
  MapFolders(const MapFolders&) = delete;
  MapFolders& operator=(const MapFolders&) = delete;
  ~MapFolders();

  /// False if a file is in the way that could not be renamed.
  [[nodiscard]] bool are_clear() const { return are_clear_; }
  /// Opens the map that the runtime has created as `user`, and unlinks its files. So none stays behind, however the
  /// process or the recorder ends.
  [[nodiscard]] FileDescriptor take_map(uid_t user);

 private:
  struct Moved {
    int folder;
    std::string name;
  };

  void move_aside(int folder, const std::string& name);

  std::string map_name_;
  /// .NET 8 lists its assemblies in a second file.
  std::string info_name_;
  std::vector<FileDescriptor> folders_;
  std::vector<Moved> moved_;
  bool are_clear_ = true;
};

}  // namespace regprof::dotnet
