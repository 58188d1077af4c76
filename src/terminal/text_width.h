#pragma once

// Fitting text to a terminal. The text has been through `printable`, unless a function says otherwise.

#include <string>
#include <string_view>
#include <vector>

namespace regprof {

/// The columns that `text` takes.
[[nodiscard]] std::size_t display_width(std::string_view text);

/// At most `columns` wide. An ellipsis stands for what is cut from the end, or from the middle.
[[nodiscard]] std::string clip_end(std::string_view text, std::size_t columns);
[[nodiscard]] std::string clip_middle(std::string_view text, std::size_t columns);

/// A function's raw name, made printable. To fit, it loses its parameters first, then its template arguments, return
/// type and outer scopes, and letters of its `own_name` only when nothing else is left.
[[nodiscard]] std::string fit_name(std::string_view name, std::size_t columns);

/// Raw text, made printable. To fit, it loses its end. If that would leave no more than its first `shared_bytes`, which
/// another text has too, it loses part of those instead: "SELECT a, b… WHERE id = 7".
[[nodiscard]] std::string fit_text(std::string_view text, std::size_t shared_bytes, std::size_t columns);

/// Breaks at spaces, but not between backticks. A word longer than a line, such as a path, stays whole for copying.
[[nodiscard]] std::vector<std::string> wrap_words(std::string_view text, std::size_t columns);

}  // namespace regprof
