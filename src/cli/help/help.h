#pragma once

#include <span>

#include "cli/command.h"

namespace regprof {

inline constexpr std::string_view kTagline = "a sampling profiler with whole stacks and registers that you can trust";

/// "regprof annotate [OPTION]... FUNCTION"
[[nodiscard]] std::string synopsis(const CommandSpec& spec);
/// "-o, --output FILE"
[[nodiscard]] std::string option_heading(const Option& option);
/// Its help, and its choices unless the heading has them.
[[nodiscard]] std::string option_explanation(const Option& option);

void print_overview(std::span<const CommandSpec> commands, Console& console);
void print_help(const CommandSpec& spec, Console& console);

}  // namespace regprof
