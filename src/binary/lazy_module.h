#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "model/module.h"

namespace regprof {

class FileFinder;

/// The Module of the product: it looks for each of its files when that is first asked for.
class LazyModule final : public Module {
 public:
  struct Identity {
    std::uint32_t id = 0;
    ModuleKind kind = ModuleKind::file;
    std::string path;
    BuildId build_id;
    FileIdentity file;
  };
  using Opener = std::function<std::unique_ptr<ElfFile>()>;

  /// `finder` outlives the module.
  LazyModule(Identity identity, const FileFinder& finder, Opener open);
  LazyModule(Identity identity, const FileFinder& finder, std::unique_ptr<ElfFile> elf);

  /// Looks for the debug file now, below a `root` that may soon be gone. Call it before the module is shared.
  void find_debug_file_below(const std::string& root);

  /// Lets go of its files for good, and is from then on a module whose file is missing. Nothing may still point into
  /// them, and no other thread may be calling it.
  void close();

  [[nodiscard]] std::uint32_t id() const override { return identity_.id; }
  [[nodiscard]] ModuleKind kind() const override { return identity_.kind; }
  [[nodiscard]] const std::string& path() const override { return identity_.path; }
  [[nodiscard]] BuildId build_id() const override;
  [[nodiscard]] FileIdentity file_identity() const override { return identity_.file; }
  [[nodiscard]] const ElfFile* elf() const override;
  [[nodiscard]] const ElfFile* debug_elf() const override;
  [[nodiscard]] const SymbolTable& symbols() const override;
  [[nodiscard]] std::unique_ptr<ElfFile> open_companion(const std::string& path,
                                                        const BuildId& build_id) const override;

 private:
  Identity identity_;
  const FileFinder& finder_;
  Opener open_;
  /// Where the files of a process in another mount namespace lie, while it lives.
  std::string process_root_;

  mutable std::once_flag elf_once_;
  mutable std::once_flag debug_once_;
  mutable std::once_flag symbols_once_;
  mutable std::unique_ptr<ElfFile> elf_;
  mutable std::unique_ptr<ElfFile> debug_elf_;
  mutable std::optional<SymbolTable> symbols_;
};

/// A module outside any store, for a file that is already at hand. A null `elf` makes one whose file is missing.
[[nodiscard]] std::unique_ptr<Module> make_module(std::unique_ptr<ElfFile> elf, std::uint32_t id = 0,
                                                  ModuleKind kind = ModuleKind::file);

}  // namespace regprof
