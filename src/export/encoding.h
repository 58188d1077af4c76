#pragma once

#include <string>
#include <string_view>

namespace regprof {

/// A whole gzip file, without a name or a time, so that equal data gives equal bytes.
[[nodiscard]] std::string gzip(std::string_view data);

/// RFC 4648's, with padding.
[[nodiscard]] std::string base64(std::string_view data);

}  // namespace regprof
