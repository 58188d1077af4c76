#include "variables/value_format.h"

#include <fmt/format.h>

#include <bit>

#include "base/text/escape.h"
#include "variables/read_steps.h"

namespace regprof {

std::string ValueFormat::spell(std::uint64_t bits) const {
  if (const auto name = names.find(bits); name != names.end()) return name->second;
  switch (kind) {
    case Kind::signed_number: return fmt::to_string(static_cast<std::int64_t>(bits));
    case Kind::boolean: return bits != 0 ? "true" : "false";
    case Kind::float32: return fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    case Kind::float64: return fmt::to_string(std::bit_cast<double>(bits));
    case Kind::address: return fmt::format("{:#x}", bits);
    case Kind::unsigned_number:
    case Kind::text: break;
  }
  return fmt::to_string(bits);
}

std::string spell_text(Bytes bytes) {
  const std::string_view text = text_of(bytes);
  if (text.size() <= READ_TEXT_BYTES) return valid_utf8(text);
  constexpr std::size_t kMostContinuationBytes = 3;
  std::size_t end = READ_TEXT_BYTES;
  while (end > READ_TEXT_BYTES - kMostContinuationBytes && (static_cast<unsigned char>(text[end]) & 0xc0) == 0x80)
    --end;
  return valid_utf8(text.substr(0, end)) + "…";
}

}  // namespace regprof
