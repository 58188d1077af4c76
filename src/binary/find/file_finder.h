#pragma once

#include "base/diagnostics.h"
#include "elf/elf_file.h"

namespace regprof {

class Debuginfod;

/// Searches the disk, and then the network, for binaries and their debug files. Any thread may call it.
class FileFinder {
 public:
  enum class Network : std::uint8_t { forbidden, allowed };
  /// Where the names of a binary's code come from if the binary is not found.
  enum class Names : std::uint8_t { nowhere, recording };

  /// Recorded paths are taken below `sysroot`, if there is one. Files that are known by build id come from anywhere.
  FileFinder(std::string sysroot, Network network, Diagnostics& diagnostics);
  ~FileFinder();

  /// The file that was at `path`. One with another build id is refused with a message.
  [[nodiscard]] std::unique_ptr<ElfFile> find_binary(const std::string& path, const BuildId& build_id,
                                                     Names names = Names::nowhere) const;
  /// The separate debug file of a binary, which may itself be missing. Null too if it needs none.
  [[nodiscard]] std::unique_ptr<ElfFile> find_debug_file(const ElfFile* elf, const BuildId& build_id,
                                                         const std::string& path) const;
  [[nodiscard]] static std::unique_ptr<ElfFile> find_debug_file_below(const std::string& root, const ElfFile& elf,
                                                                      const std::string& path);
  /// A file that the debug info in `referrer` names. `process_root`, if there is one, is tried first.
  [[nodiscard]] std::unique_ptr<ElfFile> find_companion(const std::string& path, const BuildId& build_id,
                                                        const std::string& referrer,
                                                        const std::string& process_root) const;

  /// Whether `elf` may stand for the recorded file. If not, it warns.
  [[nodiscard]] bool check_build_id(const ElfFile& elf, const BuildId& recorded) const;

 private:
  [[nodiscard]] std::unique_ptr<ElfFile> find_debug_file_by_id(const BuildId& build_id) const;

  std::string sysroot_;
  Diagnostics& diagnostics_;
  /// Null unless the network is allowed and a server is set.
  std::unique_ptr<Debuginfod> debuginfod_;
};

/// A file in perf's build-id cache. `name` is "elf", "debug", "vdso" or "kallsyms".
[[nodiscard]] std::string perf_cache_path(const BuildId& build_id, std::string_view name);

/// `path` without the " (deleted)" that the kernel adds to the name of an unlinked file.
[[nodiscard]] std::string_view without_deleted_mark(std::string_view path);

}  // namespace regprof
