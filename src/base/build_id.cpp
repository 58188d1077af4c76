#include "base/build_id.h"

#include <fmt/core.h>

#include <algorithm>

namespace regprof {

BuildId::BuildId(Bytes bytes) : size_(static_cast<std::uint8_t>(std::min(bytes.size(), kMaxSize))) {
  std::copy_n(bytes.begin(), size_, bytes_.begin());
}

std::string BuildId::hex() const {
  std::string text;
  for (const std::byte byte : bytes()) text += fmt::format("{:02x}", std::to_integer<unsigned>(byte));
  return text;
}

}  // namespace regprof
