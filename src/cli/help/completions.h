#pragma once

#include <span>

#include "cli/command.h"

namespace regprof {

void write_bash_completions(std::span<const CommandSpec> commands, Sink& out);
void write_zsh_completions(std::span<const CommandSpec> commands, Sink& out);
void write_fish_completions(std::span<const CommandSpec> commands, Sink& out);

}  // namespace regprof
