#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/sample.h"

namespace regprof {

/// Names values that point at a function or at a static variable, as "name" or "name+0x10".
class AddressNames {
 public:
  /// In the process of `sample`, at its moment. Empty if nothing has a name there. All samples are of one stream.
  [[nodiscard]] std::string name_of(Address address, const Sample& sample);

 private:
  struct Variable {
    Range<ElfAddress> range;
    std::string_view name;
  };

  const std::vector<Variable>& variables_of(const Module& module);

  /// In address order.
  std::map<const Module*, std::vector<Variable>> variables_;
};

}  // namespace regprof
