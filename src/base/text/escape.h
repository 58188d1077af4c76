#pragma once

// Names come from the profiled program. These keep them text wherever they are shown, and always valid UTF-8: a
// byte that is not part of a character becomes U+FFFD.

#include <string>
#include <string_view>

namespace regprof {

[[nodiscard]] std::string valid_utf8(std::string_view text);

/// For a terminal or a line-based format: control characters become `\xNN`.
[[nodiscard]] std::string printable(std::string_view text);

/// A JSON string with its quotes. It is also safe inside an HTML script element.
[[nodiscard]] std::string json_string(std::string_view text);

/// For XML or HTML text and attribute values.
[[nodiscard]] std::string xml_text(std::string_view text);

}  // namespace regprof
