#pragma once

#include <array>

#include "runtimes/own_code.h"

namespace regprof::hotspot {

/// The VM, and the launcher that starts it.
inline constexpr auto kFileStems = std::to_array<std::string_view>({"libjvm", "libjli", "java"});

inline constexpr auto kFunctionPrefixes = std::to_array<std::string_view>({"[jvm "});

inline constexpr OwnCode kOwnCode{"jvm", kFileStems, kFunctionPrefixes};

}  // namespace regprof::hotspot
