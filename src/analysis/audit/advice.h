#pragma once

// The words of an audit's findings. The caller fills in their samples, modules and verdicts.

#include "analysis/audit/audit.h"

namespace regprof {

/// `module` holds the stacks' outermost frame.
[[nodiscard]] Finding advise_on_stack_end(const Profile& profile, StackEnd end, ModuleId module);

/// A reason for a truncated stack that has nothing to do with its depth.
enum class StackSwitch : std::uint8_t { split_stack, go_vdso };
[[nodiscard]] std::optional<StackSwitch> stack_switch_in(std::string_view function);
[[nodiscard]] Finding advise_on_stack_switch(StackSwitch stack_switch);

[[nodiscard]] Finding advise_on_note(Note note);
[[nodiscard]] Finding advise_on_missing_symbols(const Profile& profile, ModuleId module, Mode mode);
/// `module` holds the code that no table describes, and so whose caller was guessed.
[[nodiscard]] Finding advise_on_guesses(const Profile& profile, ModuleId module);

}  // namespace regprof
