#pragma once

#include <mutex>

#include "base/diagnostics.h"
#include "elf/elf_file.h"

namespace regprof {

/// Downloads files by build id from the servers in DEBUGINFOD_URLS. Any thread may call it.
class Debuginfod {
 public:
  enum class File : std::uint8_t { executable, debug_info };

  [[nodiscard]] static bool is_configured();

  explicit Debuginfod(Diagnostics& diagnostics);
  ~Debuginfod();

  /// Null if no server has it in time. `module_path` is for messages.
  [[nodiscard]] std::unique_ptr<ElfFile> fetch(File file, const BuildId& build_id, std::string_view module_path);

 private:
  struct Client;

  Diagnostics& diagnostics_;
  std::mutex mutex_;
  std::unique_ptr<Client> client_;
  /// Servers that failed once are not waited for again.
  bool has_given_up_ = false;
};

}  // namespace regprof
