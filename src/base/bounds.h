#pragma once

// Bounds on what input can make regprof do. Each is far above real use; docs/limits.md lists them for users.

#include <cstddef>
#include <cstdint>

namespace regprof::limits {

/// Frames in one stack. A perf record is at most 65,535 bytes, and a stored frame takes nine.
inline constexpr std::size_t kFramesPerStack = 6000;

/// Bytes in the name of a function or a file.
inline constexpr std::size_t kNameBytes = std::size_t{64} << 10;

/// Bytes in a kallsyms file, a perf map or a jitdump.
inline constexpr std::uint64_t kSymbolFileBytes = std::uint64_t{2} << 30;

/// How often --var can be given.
inline constexpr std::size_t kVariables = 16;

}  // namespace regprof::limits
