#pragma once

#include "symbols/jit/jit_names.h"
#include "symbols/kernel/kernel_names.h"
#include "symbols/stored/embedded_names.h"
#include "symbols/stored/stored_names.h"
#include "symbols/symbol_options.h"

namespace regprof {

/// Where the code of a frame comes from, which decides who can name it.
enum class CodeOrigin : std::uint8_t { file, jit, kernel, guest, unknown };

[[nodiscard]] CodeOrigin origin_of(const Frame& frame);

/// Every source of names, and the choice among them. It remembers no answers: that is the Symbolizer's part.
class NameSources {
 public:
  NameSources(const SymbolOptions& options, const RecordingInfo& info, NamePool& pool, Diagnostics& diagnostics);

  void observe(const Record& record);

  /// The richest naming of a frame that is not in JIT code.
  [[nodiscard]] Naming name(const Frame& frame);
  /// See ModuleNames::range_named_alike.
  [[nodiscard]] std::optional<Range<FileOffset>> range_named_alike(const Frame& frame);
  /// See ModuleNames::folded_callee.
  [[nodiscard]] std::optional<Naming> folded_callee(const Frame& caller);
  [[nodiscard]] const JitTable& jit_table(std::uint32_t pid);

  /// Puts the naming of a frame that is not in JIT code where `name` will look for it.
  void store(const Frame& frame, StoredNames& names);

  /// Drops all that points into a module's files. Returns the texts of the namings that it gave, if it gave any.
  [[nodiscard]] std::unique_ptr<NamePool> forget(const Module& module);

  [[nodiscard]] const EmbeddedNames& embedded() const { return embedded_; }
  [[nodiscard]] JitNames& jit() { return jit_; }

 private:
  struct KnownFile {
    const StoredNames::Code* stored = nullptr;
    /// A file without a build id may have been rebuilt unnoticed, so the recording's word is final.
    bool trusts_only_stored = false;
    /// Each file has its own, so that its names can go when it does.
    std::unique_ptr<NamePool> pool;
    std::unique_ptr<ModuleNames> names;
    std::optional<bool> is_richer_than_stripped;
  };

  [[nodiscard]] const StoredNames& stored();
  [[nodiscard]] const StoredNames::Code* stored_code(std::string_view key);
  [[nodiscard]] KnownFile& known_file(const Frame& frame);
  [[nodiscard]] std::optional<ElfAddress> elf_address(const Frame& frame);
  [[nodiscard]] ModuleNames& names_of(const Module& module, KnownFile& file);
  [[nodiscard]] Naming name_in_file(const Frame& frame);
  [[nodiscard]] Naming name_in_kernel(const Frame& frame, KernelNames& kernel);

  const RecordingInfo& info_;
  NamingContext context_;
  KernelNames host_;
  KernelNames guest_;
  JitNames jit_;
  EmbeddedNames embedded_;
  absl::flat_hash_map<const Module*, KnownFile> files_;
  std::optional<StoredNames> stored_;
};

}  // namespace regprof
