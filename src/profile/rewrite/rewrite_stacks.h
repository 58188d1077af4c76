#pragma once

#include "base/diagnostics.h"
#include "profile/rewrite/my_code.h"

namespace regprof {

/// What stands for a stack that has no frame left.
inline constexpr std::string_view kOutsideMyCodeName = "[outside my code]";
inline constexpr std::string_view kHiddenName = "[hidden]";

/// Which frames to take out of every stack. What they had themselves goes to the nearest caller that stays.
struct StackRewrite {
  /// Leaves only the user's own code.
  std::optional<MyCodeRules> my_code;
  /// See `function_matches`.
  std::vector<std::string> hidden_functions;
  /// By path or base name.
  std::vector<std::string> hidden_modules;
  /// A stack that holds one of these functions starts at the outermost call of it.
  std::vector<std::string> roots;
  /// These functions stay, as the roots do, even if they are not the user's own.
  std::vector<std::string> kept_functions;

  [[nodiscard]] bool empty() const {
    return !my_code && hidden_functions.empty() && hidden_modules.empty() && roots.empty();
  }
};

/// No sample is dropped. The ids of functions, files, modules and frames hold; those of stacks and rows do not. Warns
/// of a name that hides nothing, and throws Error if no code is the user's own.
void rewrite_stacks(Profile& profile, const StackRewrite& rewrite, Diagnostics& diagnostics);

}  // namespace regprof
