#pragma once

#include "cli/command.h"

namespace regprof {

struct OptionGroup {
  std::string_view title;
  /// They point into a CommandSpec, and keep its order.
  std::vector<const Option*> options;
};

/// All of a command's options, each once, with the common ones first. No group is empty but the only one.
[[nodiscard]] std::vector<OptionGroup> option_groups(const CommandSpec& spec);

}  // namespace regprof
