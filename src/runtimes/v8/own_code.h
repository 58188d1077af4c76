#pragma once

#include <array>

#include "runtimes/own_code.h"

namespace regprof::v8 {

/// The official builds have libuv linked in.
inline constexpr auto kFileStems = std::to_array<std::string_view>({"node", "nodejs", "libnode", "libuv"});

/// Those of its files' symbols, of the code that it compiles, and of that code in a perf map. There a mark for the tier
/// tells JavaScript from WebAssembly, which keeps its frames.
inline constexpr auto kFunctionPrefixes = std::to_array<std::string_view>(
    {"Builtins_", "v8::", "node::", "[v8 ", "Builtin:", "BytecodeHandler:", "JS:~", "JS:^", "JS:+", "JS:*", "JS:o+",
     "JS:o*", "Eval:", "Script:", "Function:", "LazyCompile:"});

inline constexpr OwnCode kOwnCode{
    .runtime = "v8", .file_stems = kFileStems, .function_prefixes = kFunctionPrefixes, .is_virtual_machine = true};

}  // namespace regprof::v8
