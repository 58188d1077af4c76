#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/address_index.h"

namespace regprof {

class ElfFile;

/// A function, a label in hand-written code, or a PLT stub.
struct Symbol {
  /// Mangled, and without its version. A stub is "name@plt".
  std::string_view name;
  /// Without the Thumb bit.
  Range<ElfAddress> range;
  /// False where the file gives no size. The range then runs to the next symbol if the file lists all its functions,
  /// and is one byte if it lists only those that it exports.
  bool has_size : 1 = true;
  bool is_local : 1 = false;
  bool is_weak : 1 = false;
  /// It has no type, as a label in assembly has none unless its author gives it one.
  bool is_untyped : 1 = false;
  bool is_thumb : 1 = false;
  /// The address is that of a resolver, which returns the function to call.
  bool is_ifunc : 1 = false;
  /// A version that is kept for old programs, such as memcpy@GLIBC_2.2.5. New programs link to another.
  bool is_old_version : 1 = false;
  bool is_plt_stub : 1 = false;
};

/// What ARM's mapping symbols `$a`, `$t` and `$d` say of the bytes that follow them.
enum class ArmContent : std::uint8_t { arm, thumb, data };

/// The code symbols of a binary, from .symtab, .dynsym, MiniDebugInfo, a runtime's own table and the PLT. It never
/// changes once it is built.
class SymbolTable {
 public:
  /// Gives the functions of a file that has neither .symtab nor MiniDebugInfo.
  using Fallback = std::function<std::vector<Symbol>()>;

  /// Either file may be null. Both outlive the table.
  explicit SymbolTable(const ElfFile* elf, const ElfFile* debug_elf = nullptr, const Fallback& if_stripped = {});
  ~SymbolTable();

  /// The symbol that covers `address`. Among aliases it is the one that a programmer would write.
  [[nodiscard]] const Symbol* find(ElfAddress address) const;
  /// From the last start of a symbol at or before `address` to the next one.
  [[nodiscard]] Range<ElfAddress> between_starts(ElfAddress address) const;
  /// Those with this mangled name, one for each address, current versions first. This reads the whole table.
  [[nodiscard]] std::vector<const Symbol*> named(std::string_view name) const;
  /// All the symbols that start where `symbol`, which is of this table, does. It is among them.
  [[nodiscard]] std::span<const Symbol> aliases_of(const Symbol& symbol) const;
  /// In address order, aliases included.
  [[nodiscard]] std::span<const Symbol> all() const { return symbols_; }

  /// By the mapping symbols, or else by the Thumb bit of the function. None where neither tells.
  [[nodiscard]] std::optional<ArmContent> arm_content(ElfAddress address) const;

 private:
  struct Entry {
    ElfAddress start;
    std::uint32_t symbol;
    /// The index of the entry whose symbol contains `start`, for a nested symbol. Otherwise this entry's own.
    std::uint32_t enclosing;
  };
  struct ArmMark {
    Range<ElfAddress> range;
    ArmContent content;
  };

  void add_symbols(const ElfFile& elf, std::uint32_t table_type);
  void add_plt_stubs(const ElfFile& elf);
  void sort_and_index(const ElfFile* code);
  void drop_inner_labels(const ElfFile* code);

  std::vector<Symbol> symbols_;
  /// One for each distinct address.
  std::vector<Entry> entries_;
  AddressIndex index_;
  std::vector<ArmMark> arm_marks_;
  std::unique_ptr<ElfFile> mini_debug_info_;
  std::deque<std::string> stub_names_;
};

}  // namespace regprof
