#pragma once

#include <string>
#include <string_view>

#include "base/diagnostics.h"
#include "profile/profile.h"

namespace regprof {

/// Which count to take where each line has two, as difffolded.pl writes them. If unspecified, it is the second.
enum class FoldedColumn : std::uint8_t { unspecified, before, after };

/// Without its byte-order mark, and converted if that is UTF-16's.
[[nodiscard]] std::string as_utf8(std::string_view bytes);

/// Whether most lines of this UTF-8 text end in a number.
[[nodiscard]] bool starts_like_folded(std::string_view start);

/// Reads lines such as "main;parse 12". Notices call the file `name`. Throws Error, which does not.
[[nodiscard]] Profile read_folded(std::string_view bytes, const std::string& name, FoldedColumn column,
                                  Diagnostics& diagnostics);

}  // namespace regprof
