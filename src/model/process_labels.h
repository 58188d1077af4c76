#pragma once

// The keys of the labels that the recorder gives by itself.

#include <string_view>

namespace regprof::process_label {

/// The process's arguments, or the title that it has put in their place.
inline constexpr std::string_view kCommandLine = "cmdline";
inline constexpr std::string_view kHost = "host";
inline constexpr std::string_view kCgroup = "cgroup";
inline constexpr std::string_view kUnit = "unit";
inline constexpr std::string_view kContainer = "container";

}  // namespace regprof::process_label
