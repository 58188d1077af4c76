#include "symbols/dwarf/parameters.h"

#include "binary/lazy_module.h"
#include "elf/symbol_table.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

/// A program's module, which counts how often its debug info is looked for.
class CountingModule final : public Module {
 public:
  explicit CountingModule(const std::string& path) : real_(make_module(ElfFile::open(path))) {}

  [[nodiscard]] std::uint32_t id() const override { return real_->id(); }
  [[nodiscard]] ModuleKind kind() const override { return real_->kind(); }
  [[nodiscard]] const std::string& path() const override { return real_->path(); }
  [[nodiscard]] BuildId build_id() const override { return real_->build_id(); }
  [[nodiscard]] const ElfFile* elf() const override { return real_->elf(); }
  [[nodiscard]] const SymbolTable& symbols() const override { return real_->symbols(); }
  [[nodiscard]] std::unique_ptr<ElfFile> open_companion(const std::string&, const BuildId&) const override {
    return {};
  }
  [[nodiscard]] const ElfFile* debug_elf() const override {
    ++lookups;
    return nullptr;
  }

  [[nodiscard]] ElfAddress start_of(std::string_view function) const {
    return symbols().named(function).at(0)->range.start;
  }

  mutable int lookups = 0;

 private:
  std::unique_ptr<Module> real_;
};

TEST(ParameterReader, OpensAModulesDebugInfoOnce) {
  const auto module = std::make_shared<CountingModule>(compile("workloads/calltree.c", {"-O2", "-g"}));
  ParameterReader reader;
  EXPECT_EQ(reader.parameters_of(*module, module->start_of("leaf_spin")), Parameters::all_present);
  const int after_first = module->lookups;
  EXPECT_GT(after_first, 0);
  EXPECT_EQ(reader.parameters_of(*module, module->start_of("main")), Parameters::all_present);
  EXPECT_EQ(module->lookups, after_first);
}

TEST(ParameterReader, TellsAModuleFromAnEarlierOneAtItsAddress) {
  ParameterReader reader;
  std::optional<CountingModule> storage;
  for (const auto& [flag, expected] : {std::pair("-g", Parameters::all_present), {"-g0", Parameters::undescribed}}) {
    const std::shared_ptr<CountingModule> module(&storage.emplace(compile("workloads/calltree.c", {"-O2", flag})),
                                                 [&](CountingModule*) { storage.reset(); });
    EXPECT_EQ(reader.parameters_of(*module, module->start_of("leaf_spin")), expected);
  }
}

}  // namespace
}  // namespace regprof::test
