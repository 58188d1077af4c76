#pragma once

#include <optional>
#include <string>

namespace regprof {

/// Shows a file with $BROWSER, or else the desktop's choice. Under sudo the browser runs as the invoking user.
/// Returns why it could not, if it could not. The browser outlives regprof.
[[nodiscard]] std::optional<std::string> open_in_browser(const std::string& absolute_path);

}  // namespace regprof
