#pragma once

#include <span>

#include "cli/command.h"

namespace regprof {

enum class Request : std::uint8_t { run, help };

/// Applies `words` to the command's options, or throws UsageError. The first word is the command's name.
Request parse_arguments(const CommandSpec& spec, std::span<const std::string> words);

[[nodiscard]] inline bool is_positional(const Option& option) { return !option.names.starts_with('-'); }
/// A program and its own arguments: regprof reads no option after the first of these words.
[[nodiscard]] inline bool is_command_line(const Option& option) { return option.names.starts_with("COMMAND"); }

/// "Did you mean 'report'?", or `otherwise` if nothing is near.
[[nodiscard]] std::string suggestion(std::string_view typed, std::span<const std::string_view> names,
                                     std::string otherwise);

}  // namespace regprof
