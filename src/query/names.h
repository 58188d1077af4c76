#pragma once

// Names as people type them.

#include <string>
#include <string_view>

#include "model/module.h"
#include "query/names/short_names.h"

namespace regprof {

/// Whether `pattern` is the whole name, the bare name, or the bare name's last parts. `*` and `?` are wildcards.
[[nodiscard]] bool function_matches(std::string_view pattern, std::string_view name);

/// Follows a function's name where its file has to tell it from another, as in "main [in app.py]".
inline constexpr std::string_view kFileMark = " [in ";

/// Whether `pattern` is a script function's name, or its last parts, as `add` is of `Cart.add`. It can name the file
/// too, after kFileMark.
[[nodiscard]] bool script_function_matches(std::string_view pattern, std::string_view name, std::string_view file);

/// Whether `pattern` is a module's path, its base name, or its last folders and its name. "[kernel]" is the kernel with
/// all of its modules.
[[nodiscard]] bool module_matches(std::string_view pattern, std::string_view path, ModuleKind kind);

/// Whether `end` is all of `path`, or its last folders and its name.
[[nodiscard]] bool path_ends_with(std::string_view path, std::string_view end);

/// Whether `pattern`, with the wildcards `*` and `?`, covers all of `text`.
[[nodiscard]] bool wildcard_matches(std::string_view pattern, std::string_view text);

}  // namespace regprof
