#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/address_space.h"

namespace regprof {

class Symbolizer;
struct FrameOwner;

/// Names values that point at a function or at a static variable, as "name" or "name+0x10".
class AddressNames {
 public:
  /// Empty if nothing has a name there. The spaces and the symbolizer are all one stream's.
  [[nodiscard]] std::string name_of(Address address, const AddressSpace& process, const AddressSpace& kernel,
                                    Symbolizer& symbolizer, FrameOwner owner);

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
