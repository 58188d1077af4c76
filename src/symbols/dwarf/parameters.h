#pragma once

#include "base/address.h"
#include "model/module.h"

namespace regprof {

/// What debug info says of a function's parameters. One that is constant or unused can be nowhere at run time.
enum class Parameters : std::uint8_t { undescribed, all_present, some_missing };

/// It opens the module's debug info for this one question.
[[nodiscard]] Parameters parameters_of(const Module& module, ElfAddress function);

}  // namespace regprof
