#pragma once

// The words of an audit's findings. The caller fills in their samples, modules and verdicts.

#include "analysis/audit/audit.h"

namespace regprof {

/// `module` holds the stacks' outermost frame.
[[nodiscard]] Finding advise_on_stack_end(const Profile& profile, StackEnd end, ModuleId module);

/// For stacks that are cut off in `function`, if that is because it moves to another stack and not for their depth.
[[nodiscard]] std::optional<Finding> advise_on_stack_switch(const Profile& profile, std::string_view function);
/// For a function whose stacks nearly all end at its own frame. None if the capture has copied the red zone.
[[nodiscard]] std::optional<Finding> advise_on_red_zone(const Profile& profile, std::string_view function);
/// For the broken stack of a thread that was waiting before the recording began.
[[nodiscard]] Finding advise_on_sleeper(const Profile& profile, StackEnd end);
[[nodiscard]] Finding advise_on_waits_without_stacks(const Profile& profile);
[[nodiscard]] Finding advise_on_note(Note note);
[[nodiscard]] Finding advise_on_missing_symbols(const Profile& profile, ModuleId module, Mode mode);
/// `module` holds the code that no table describes, and so whose caller was guessed.
[[nodiscard]] Finding advise_on_guesses(const Profile& profile, ModuleId module);
[[nodiscard]] std::optional<Finding> advise_on_approximate_lines(const Profile& profile);

}  // namespace regprof
