#pragma once

#include <map>
#include <memory>

#include "base/address.h"
#include "model/module.h"

namespace regprof {

/// What debug info says of a function's parameters. One that is constant or unused can be nowhere at run time.
enum class Parameters : std::uint8_t { undescribed, all_present, some_missing };

/// Looks up functions' parameters, and opens each module's debug info only once. It may outlive the modules.
class ParameterReader {
 public:
  [[nodiscard]] Parameters parameters_of(const Module& module, ElfAddress function);

 private:
  struct OpenModule;
  /// Shared only so that the reader can be copied.
  std::map<const Module*, std::shared_ptr<OpenModule>> modules_;
};

}  // namespace regprof
