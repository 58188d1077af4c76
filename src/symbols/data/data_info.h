#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <span>

#include "symbols/data/data_type.h"
#include "symbols/dwarf/debug_info.h"

namespace regprof {

/// A parameter or a local variable, in one copy of its function.
struct LocalVariable {
  Dwarf_Die die{};

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] DataType type() const { return DataType::of(die); }
  [[nodiscard]] bool is_parameter() const;
  /// The DWARF expression for its place while the instruction at `address` is next. Empty if it has none there.
  [[nodiscard]] std::span<const Dwarf_Op> location_at(ElfAddress address) const;
};

/// A variable with a fixed place, which a function's static one has too.
struct GlobalVariable {
  /// None for a variable in a frame or a register.
  [[nodiscard]] static std::optional<GlobalVariable> of(Dwarf_Die die);

  Dwarf_Die die{};
  std::string_view name;
  /// For a thread-local, its offset in its module's block.
  ElfAddress address;
  bool is_thread_local = false;

  [[nodiscard]] DataType type() const { return DataType::of(die); }
};

/// One copy of a function's code: on its own, or inlined.
struct FunctionCopy {
  Dwarf_Die die{};
  /// The function whose frame it runs in. The same as `die` unless it is inlined.
  Dwarf_Die host{};

  [[nodiscard]] bool is_inlined() const { return die.addr != host.addr; }
};

/// What one module's DWARF says of variables and types. Split DWARF gives none.
class DataInfo {
 public:
  /// Null if the module has no DWARF. The module's files outlive it.
  [[nodiscard]] static std::unique_ptr<DataInfo> open(const Module& module, Diagnostics& diagnostics);

  /// The function that holds `address`, and then its blocks and inlined calls that do, the outermost first.
  [[nodiscard]] std::vector<Dwarf_Die> scopes_at(ElfAddress address);
  /// Those of all these scopes, the innermost first.
  [[nodiscard]] std::vector<LocalVariable> variables_at(ElfAddress address);
  /// Those that a scope itself declares.
  [[nodiscard]] static std::vector<LocalVariable> variables_of(Dwarf_Die scope);

  /// With the namespaces and classes around it.
  [[nodiscard]] std::string qualified_name(Dwarf_Die die) { return debug_info_->qualified_name(die); }

  // The first of the calls below reads every unit. A `name` may leave out the outer namespaces or packages.

  /// In address order, the thread-locals last.
  [[nodiscard]] std::span<const GlobalVariable> globals() { return index().globals; }
  /// The one whose bytes hold `address`, or null.
  [[nodiscard]] const GlobalVariable* global_at(ElfAddress address);
  [[nodiscard]] std::vector<GlobalVariable> globals_named(std::string_view name);
  /// The type of a thread-local that DWARF gives no place, as it gives none on arm64. None if its namesakes disagree.
  [[nodiscard]] std::optional<DataType> type_of_unplaced(std::string_view name);
  [[nodiscard]] std::vector<FunctionCopy> copies_of(std::string_view name);
  [[nodiscard]] std::vector<std::string_view> function_names();
  /// A structure, a union, an enumeration or a typedef.
  [[nodiscard]] std::optional<DataType> type_named(std::string_view name);
  /// The definition of a type that is only declared, if another unit has it. Otherwise the type itself.
  [[nodiscard]] DataType complete(const DataType& type);

 private:
  template <class Entry>
  using ByLastName = absl::flat_hash_map<std::string_view, std::vector<Entry>>;
  struct Index {
    std::vector<GlobalVariable> globals;
    ByLastName<FunctionCopy> functions;
    ByLastName<Dwarf_Die> types;
    /// Variables outside every function that have no location.
    ByLastName<Dwarf_Die> unplaced;
  };

  Index& index();
  void index_unit(Dwarf_Die root);
  [[nodiscard]] bool is_named(Dwarf_Die die, std::string_view name);

  NamePool names_;
  std::unique_ptr<DebugInfo> debug_info_;
  std::unique_ptr<Index> index_;
};

/// Whether `typed` is all of `qualified`, or its last parts, without template arguments if it has none.
[[nodiscard]] bool is_short_for(std::string_view typed, std::string_view qualified);

}  // namespace regprof
