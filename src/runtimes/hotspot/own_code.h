#pragma once

#include <array>

#include "runtimes/own_code.h"

namespace regprof::hotspot {

/// The VM, and the launcher that starts it.
inline constexpr auto kFileStems = std::to_array<std::string_view>({"libjvm", "libjli", "java"});

inline constexpr auto kFunctionPrefixes = std::to_array<std::string_view>({"[jvm "});

/// A class knows only its package and its file's name.
inline constexpr auto kSourceRoots = std::to_array<std::string_view>(
    {"src/main/java/", "src/main/kotlin/", "src/main/scala/", "src/test/java/", "src/"});

inline constexpr OwnCode kOwnCode{.runtime = "jvm",
                                  .file_stems = kFileStems,
                                  .function_prefixes = kFunctionPrefixes,
                                  .is_virtual_machine = true,
                                  .source_roots = kSourceRoots};

}  // namespace regprof::hotspot
