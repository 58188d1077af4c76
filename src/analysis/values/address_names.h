#pragma once

#include <map>
#include <string>

#include "elf/data_symbols.h"
#include "model/sample.h"

namespace regprof {

/// Names values that point at a function or at a static variable, as "name" or "name+0x10".
class AddressNames {
 public:
  /// In the process of `sample`, at its moment. Empty if nothing has a name there. All samples are of one stream.
  [[nodiscard]] std::string name_of(Address address, const Sample& sample);

 private:
  std::map<const Module*, DataSymbols> variables_;
};

}  // namespace regprof
