#pragma once

// The layers below word their advice for the command line, such as "Give -e several times". A caller of the library
// has no flags to give, so its messages pass through here.

#include <string>
#include <string_view>

#include "regprof/error.h"

namespace regprof {

/// Whose messages they are. Advice on a file can still name the flags of `regprof record`, which made it.
enum class Messenger : std::uint8_t { session, reader };

/// With each flag that the library has a counterpart of replaced by that, such as --sysroot by LookupOptions::sysroot.
[[nodiscard]] std::string with_library_names(std::string_view message);

/// The same, and it ends before the first alternative that needs a flag which the library lacks.
[[nodiscard]] std::string library_remedy(std::string_view remedy, Messenger messenger);

/// Returns `action()`, and rewords an Error that it throws.
template <class Action>
decltype(auto) with_library_errors(Messenger messenger, Action action) {
  try {
    return action();
  } catch (const UsageError& error) {
    throw UsageError(with_library_names(error.what()), library_remedy(error.remedy(), messenger));
  } catch (const Error& error) {
    throw Error(with_library_names(error.what()), library_remedy(error.remedy(), messenger));
  }
}

}  // namespace regprof
