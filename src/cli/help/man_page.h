#pragma once

#include <span>

#include "cli/command.h"

namespace regprof {

/// regprof(1)
void write_overview_man_page(std::span<const CommandSpec> commands, Sink& out);
/// regprof-NAME(1)
void write_man_page(const CommandSpec& spec, Sink& out);

}  // namespace regprof
