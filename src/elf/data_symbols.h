#pragma once

#include <string_view>
#include <vector>

#include "base/address.h"

namespace regprof {

class ElfFile;

/// A variable that a symbol table lists.
struct DataSymbol {
  /// Mangled, and without its version.
  std::string_view name;
  /// For a thread-local, in its module's block.
  Range<ElfAddress> range;
  bool is_thread_local = false;
};

/// The variables of a binary, from .symtab and .dynsym.
class DataSymbols {
 public:
  /// Either file may be null. Both outlive the object.
  DataSymbols(const ElfFile* elf, const ElfFile* debug_elf);

  /// In address order, the thread-locals last.
  [[nodiscard]] const std::vector<DataSymbol>& all() const { return symbols_; }
  /// The one whose bytes hold `address`, or null.
  [[nodiscard]] const DataSymbol* find(ElfAddress address, bool is_thread_local = false) const;

 private:
  std::vector<DataSymbol> symbols_;
};

}  // namespace regprof
