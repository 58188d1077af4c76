#pragma once

#include <ctime>
#include <optional>

#include "base/diagnostics.h"
#include "runtimes/jit/growing_file.h"
#include "runtimes/jit/jit_formats.h"

namespace regprof {

/// The perf map and the jitdump of one process, read into a table.
class JitProcess {
 public:
  struct Options {
    /// The process may be running, so its files are taken from its own namespaces and followed as they grow.
    bool live = false;
    std::string sysroot;
    /// Stands in for the start of a live process that went before we could look. In CLOCK_REALTIME seconds.
    std::int64_t session_start_s = std::time(nullptr);
  };

  /// `options` and `table` outlive it.
  JitProcess(std::uint32_t pid, const Options& options, JitTable& table, Diagnostics& diagnostics);

  /// `path` is the jitdump as the process mapped it.
  void add_dump(std::string_view path);
  /// Reads what is new. Once the process has gone it reads to the end and lets go of the files.
  void update();
  [[nodiscard]] bool is_finished() const { return is_finished_; }

 private:
  void inspect_process();
  void open_map();
  [[nodiscard]] bool is_from_owner(const FileDescriptor& file, const std::string& path);
  void read_map(bool is_final);
  void read_dump();

  std::uint32_t pid_;
  const Options& options_;
  JitTable& table_;
  Diagnostics& diagnostics_;

  /// The pid as the process itself knows it, which is in the map's name.
  std::uint32_t own_pid_;
  /// Every user that the process was seen to run as.
  std::vector<std::uint32_t> owners_;
  std::int64_t started_s_ = 0;
  /// Its /tmp, if that is not ours. Java writes its map as it exits, when /proc no longer leads there.
  FileDescriptor temporary_folder_;

  std::optional<GrowingFile> map_;
  std::string map_path_;
  /// When the map was last read: what has appeared since was written after that.
  std::uint64_t map_read_ns_ = 0;
  std::optional<GrowingFile> dump_;
  std::string dump_path_;
  JitDumpParser dump_parser_;
  bool is_finished_ = false;
};

}  // namespace regprof
