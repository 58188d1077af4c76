#pragma once

#include <string>

#include "model/sample.h"
#include "symbols/data/variable_names.h"

namespace regprof {

/// Names values that point at a function or at a static variable, as "name" or "name+0x10".
class AddressNames {
 public:
  /// In the process of `sample`, at its moment. Empty if nothing has a name there. All samples are of one stream.
  [[nodiscard]] std::string name_of(Address address, const Sample& sample);

 private:
  VariableNames variables_;
};

}  // namespace regprof
