#pragma once

// Names come from the profiled program. These keep them text wherever they are shown, and always valid UTF-8: a
// byte that is not part of a character becomes U+FFFD.

#include <string>
#include <string_view>

namespace regprof {

/// A quick test that nearly all names pass. If it holds, every function here returns the text as it is.
[[nodiscard]] bool needs_no_escapes(std::string_view text);

[[nodiscard]] std::string valid_utf8(std::string_view text);

/// For a terminal or a line-based format: control characters become `\xNN`, and bidirectional controls `\uNNNN`.
[[nodiscard]] std::string printable(std::string_view text);

/// For between a JSON string's quotes. It is also safe inside an HTML script element.
[[nodiscard]] std::string json_text(std::string_view text);

/// For XML or HTML text and attribute values.
[[nodiscard]] std::string xml_text(std::string_view text);

}  // namespace regprof
