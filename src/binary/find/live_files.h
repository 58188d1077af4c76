#pragma once

#include "elf/elf_file.h"
#include "perfdata/records/record.h"

namespace regprof {

/// A file as stat saw it at one moment.
struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t modified_ns = 0;

  bool operator==(const FileStamp&) const = default;
};

/// The very file that a running process mapped, whatever has become of its name.
struct LiveFile {
  /// Null if it cannot be reached any more, or is not ELF.
  std::unique_ptr<ElfFile> elf;
  /// The file was reached, so there is no point in trying again.
  bool was_reached = false;
  /// Its path does not lead to it from here: it was deleted, or lies in another mount namespace.
  bool is_elsewhere = false;
  /// It has been written since it was mapped, so what it held is lost.
  bool was_overwritten = false;
  FileStamp stamp;
  /// The size of `elf` if it is a copy in memory.
  std::size_t copied_bytes = 0;
};

/// Takes hold of the files that running processes map.
class LiveFiles {
 public:
  /// `time_ns` is when the mapping was made, on the monotonic clock.
  [[nodiscard]] LiveFile open(const MmapRecord& mapping, std::optional<std::uint64_t> time_ns);

  /// See find_embedded_elf.
  [[nodiscard]] static std::optional<std::uint64_t> find_embedded(const MmapRecord& mapping);
  /// Whether the file that `open` gave has been written since, as by `cp new old`.
  [[nodiscard]] static bool was_rewritten(const MmapRecord& mapping, const FileStamp& stamp);
  /// Whether the file that `open` gave is no longer at `path`, for us nor for the process `pid`, if there is one.
  [[nodiscard]] static bool was_unlinked(const std::string& path, const FileStamp& stamp,
                                         std::optional<std::uint32_t> pid);
  /// A copy that `open` made has been freed.
  void release(std::size_t copied_bytes) { copied_bytes_ -= copied_bytes; }

 private:
  [[nodiscard]] LiveFile take_if_mapped(FileDescriptor file, const MmapRecord& mapping,
                                        std::optional<std::uint64_t> time_ns);

  std::size_t copied_bytes_ = 0;
};

/// A process's folder in /proc, or that of one of its threads if the first has exited: then its own shows no files
/// and no memory.
[[nodiscard]] std::string live_task_folder(std::uint32_t pid);

/// The root folder of the process that made a mapping.
[[nodiscard]] std::string process_root(const MmapRecord& mapping);

}  // namespace regprof
