#pragma once

#include <optional>

#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "model/module.h"

namespace regprof::test {

/// A module over a file that the test has opened, with no search for anything else.
class TestModule final : public Module {
 public:
  TestModule(std::uint32_t id, ModuleKind kind, std::string path, std::unique_ptr<ElfFile> elf = nullptr,
             std::unique_ptr<ElfFile> debug_elf = nullptr)
      : id_(id), kind_(kind), path_(std::move(path)), elf_(std::move(elf)), debug_elf_(std::move(debug_elf)) {}

  [[nodiscard]] std::uint32_t id() const override { return id_; }
  [[nodiscard]] ModuleKind kind() const override { return kind_; }
  [[nodiscard]] const std::string& path() const override { return path_; }
  [[nodiscard]] BuildId build_id() const override { return {}; }
  [[nodiscard]] const ElfFile* elf() const override { return elf_.get(); }
  [[nodiscard]] const ElfFile* debug_elf() const override {
    was_asked_for_debug_file = true;
    return debug_elf_.get();
  }
  [[nodiscard]] const SymbolTable& symbols() const override {
    return symbols_ ? *symbols_ : symbols_.emplace(elf_.get());
  }
  [[nodiscard]] std::unique_ptr<ElfFile> open_companion(const std::string&, const BuildId&) const override {
    return nullptr;
  }

  mutable bool was_asked_for_debug_file = false;

 private:
  std::uint32_t id_;
  ModuleKind kind_;
  std::string path_;
  std::unique_ptr<ElfFile> elf_;
  std::unique_ptr<ElfFile> debug_elf_;
  mutable std::optional<SymbolTable> symbols_;
};

}  // namespace regprof::test
