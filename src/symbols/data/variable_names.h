#pragma once

#include <map>
#include <string>

#include "elf/data_symbols.h"
#include "model/address_space.h"

namespace regprof {

/// "name", or "name+0x10".
[[nodiscard]] std::string name_with_offset(std::string_view name, std::uint64_t offset);

/// Names addresses inside static variables, by their modules' symbol tables.
class VariableNames {
 public:
  /// Empty if nothing has a name there.
  [[nodiscard]] std::string name_of(Address address, const AddressSpace& process);
  /// For a module that is about to be evicted.
  void forget(const Module& module) { variables_.erase(&module); }

 private:
  std::map<const Module*, DataSymbols> variables_;
};

}  // namespace regprof
