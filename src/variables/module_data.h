#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "elf/data_symbols.h"
#include "elf/elf_file.h"
#include "model/address_space.h"
#include "symbols/data/data_info.h"
#include "symbols/function_name.h"

namespace regprof {

/// A variable with a fixed place in its module.
struct Global {
  /// For a thread-local, its offset in the module's block.
  ElfAddress address;
  bool is_thread_local = false;
  /// None where only a symbol tells of it.
  std::optional<DataType> type;
  /// Its symbol's.
  std::uint64_t size = 0;
  /// As it would be typed to tell it from its namesakes.
  std::string full_name;
};

/// One copy of a function's code, which either DWARF or a symbol tells of.
struct FunctionCode {
  std::optional<FunctionCopy> copy{};
  std::vector<Range<ElfAddress>> ranges{};
  /// Where its calls arrive. None for an inlined copy.
  std::optional<ElfAddress> entry{};

  [[nodiscard]] bool contains(ElfAddress address) const;
};

/// The name of the file from which an entry's unit was compiled, without its folder.
[[nodiscard]] std::string source_file_of(Dwarf_Die die);

/// The variables and functions of one module that has a file, by name. Its debug info is read only if a name that is
/// asked for may be in it.
class ModuleData {
 public:
  ModuleData(const Module& module, Diagnostics& diagnostics) : module_(module), diagnostics_(diagnostics) {}

  [[nodiscard]] const Module& module() const { return module_; }
  [[nodiscard]] const ElfFile& elf() const { return *module_.elf(); }
  /// Null without DWARF.
  [[nodiscard]] DataInfo* info();
  [[nodiscard]] const DataSymbols& symbols();

  /// More than one if files or namespaces each have their own. Then `file`, unless it is empty, chooses.
  [[nodiscard]] const std::vector<Global>& globals_named(const std::string& name, const std::string& file = {});
  [[nodiscard]] const std::vector<FunctionCode>& code_of(const FunctionName& function);
  /// The function that starts at `entry`, as far as anything describes it.
  [[nodiscard]] FunctionCode code_at_entry(ElfAddress entry);
  /// To suggest after a mistyped name.
  [[nodiscard]] std::vector<std::string> global_names();
  [[nodiscard]] std::vector<std::string> function_names();

  /// The bytes from `address` on, if the program cannot change them. Otherwise empty.
  [[nodiscard]] Bytes constants_at(ElfAddress address) const;

 private:
  [[nodiscard]] std::vector<Global> find_globals(const std::string& name, const std::string& file);
  [[nodiscard]] std::vector<FunctionCode> find_code(const FunctionName& function);
  [[nodiscard]] bool may_have_inlined(std::string_view name) const;

  const Module& module_;
  Diagnostics& diagnostics_;
  std::optional<std::unique_ptr<DataInfo>> info_;
  std::optional<DataSymbols> symbols_;
  std::map<std::pair<std::string, std::string>, std::vector<Global>> globals_;
  std::map<std::string, std::vector<FunctionCode>> functions_;
};

/// A module at the place where a process has it.
struct PlacedModule {
  ModuleData* data = nullptr;
  std::uint64_t bias = 0;

  bool operator==(const PlacedModule&) const = default;
};

/// A process's modules, its program first, as a dynamic linker searches them.
using PlacedModules = std::vector<PlacedModule>;

/// The bytes from `address` on, if they are constants of one of the modules. Otherwise empty.
[[nodiscard]] Bytes constants_at(const PlacedModules& modules, Address address);

/// Keeps one ModuleData for each module.
class ModuleDataCache {
 public:
  explicit ModuleDataCache(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  /// Null for a module without a file.
  [[nodiscard]] ModuleData* find(const Module& module);
  void add(PlacedModules& modules, const Module& module, std::uint64_t bias);
  [[nodiscard]] PlacedModules modules_in(const AddressSpace& space);
  void forget(const Module& module) { modules_.erase(&module); }

 private:
  Diagnostics& diagnostics_;
  /// Once a module has expired, another can have its address.
  std::map<const Module*, std::pair<std::weak_ptr<const Module>, std::unique_ptr<ModuleData>>> modules_;
};

}  // namespace regprof
