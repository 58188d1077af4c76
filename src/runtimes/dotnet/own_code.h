#pragma once

#include <array>

#include "runtimes/own_code.h"

namespace regprof::dotnet {

/// What the native frames of managed code are called.
inline constexpr std::string_view kPrecompiledCode = "[dotnet precompiled]";
inline constexpr std::string_view kJitCode = "[dotnet jit]";
inline constexpr std::string_view kStubCode = "[dotnet stub]";
/// The frame of a method that could not be named.
inline constexpr std::string_view kUnnamedMethod = "[unnamed method]";

inline constexpr auto kFileStems = std::to_array<std::string_view>(
    {"dotnet", "libcoreclr", "libclrjit", "libclrgc", "libclrgcexp", "libhostfxr", "libhostpolicy"});

inline constexpr auto kFunctionPrefixes = std::to_array<std::string_view>({"[dotnet "});

inline constexpr OwnCode kOwnCode{.runtime = "dotnet",
                                  .file_stems = kFileStems,
                                  .function_prefixes = kFunctionPrefixes,
                                  .has_renamed_launcher = true,
                                  .is_virtual_machine = true};

}  // namespace regprof::dotnet
