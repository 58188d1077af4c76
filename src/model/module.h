#pragma once

#include <memory>
#include <string>

#include "base/build_id.h"

namespace regprof {

class ElfFile;
class SymbolTable;

enum class ModuleKind : std::uint8_t {
  file,
  vdso,
  /// Executable memory that no ELF file backs, which is where JIT code lives.
  anonymous,
  /// "[sigpage]", "[vectors]", "[vsyscall]", "[uprobes]": user-mode code from the kernel that is not an ELF image.
  kernel_page,
  /// The kernel itself, or one of its modules.
  kernel,
};

/// What tells apart files that have no build id.
struct FileIdentity {
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
  std::uint64_t inode = 0;
  std::uint32_t generation = 0;
  /// The recorder counts such files from 1, since one that is overwritten keeps all of the above. Zero in another
  /// tool's recording.
  std::uint32_t number = 0;
};

/// One version of one file of code, however many processes map it. A ModuleStore owns it; any thread may call it.
class Module : public std::enable_shared_from_this<Module> {
 public:
  virtual ~Module() = default;

  /// Unique in its store, which numbers modules in the order in which they were first mapped.
  [[nodiscard]] virtual std::uint32_t id() const = 0;
  [[nodiscard]] virtual ModuleKind kind() const = 0;
  /// As it was recorded.
  [[nodiscard]] virtual const std::string& path() const = 0;
  /// The recorded one, or else that of the file that was found.
  [[nodiscard]] virtual BuildId build_id() const = 0;
  /// All zero if the file had a build id when it was recorded.
  [[nodiscard]] virtual FileIdentity file_identity() const { return {}; }

  /// The file that was mapped, found on first use. Null if it is gone, has another build id, or was evicted.
  [[nodiscard]] virtual const ElfFile* elf() const = 0;
  /// Its separate debug file, found on first use. Null if it has none.
  [[nodiscard]] virtual const ElfFile* debug_elf() const = 0;
  /// The functions of both files, read on first use. Empty if neither was found.
  [[nodiscard]] virtual const SymbolTable& symbols() const = 0;

  /// Opens a file that the debug info refers to, such as a .dwo file, on the file system where the module was found.
  /// A relative `path` starts at the debug info's folder. With a `build_id`, the file must have it.
  [[nodiscard]] virtual std::unique_ptr<ElfFile> open_companion(const std::string& path,
                                                                const BuildId& build_id) const = 0;
};

}  // namespace regprof
