#include "cli/commands.h"

namespace regprof {

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(make_script_command());
  commands.push_back(make_manual_command());
  return commands;
}

}  // namespace regprof
