#pragma once

#include <string>
#include <vector>

#include "binary/module_store.h"

namespace regprof {

/// The files that a command will have loaded when it starts, found without running it.
struct CommandFiles {
  /// The program first. Empty for a script, and for a command that does not exist.
  std::vector<const Module*> modules;
  /// Whether it can start other programs or load more libraries, by the functions that it imports.
  bool can_load_more = true;
};

/// As execvp finds it. Empty if it would not.
[[nodiscard]] std::string path_of_command(const std::string& command);

/// The libraries are listed by the program's own dynamic linker, so `may_run_linker` is false if we must not run that.
[[nodiscard]] CommandFiles find_command_files(const std::string& command, bool may_run_linker, ModuleStore& store);

}  // namespace regprof
