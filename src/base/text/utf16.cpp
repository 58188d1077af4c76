#include "base/text/utf16.h"

namespace regprof {

std::string read_utf16(ByteReader& in) {
  constexpr std::uint32_t kReplacementCode = 0xfffd;
  std::string text;
  for (std::uint32_t code = in.u16(); code != 0; code = in.u16()) {
    if (code >> 10 == 0x36 && ByteReader(in).u16() >> 10 == 0x37) {
      code = 0x10000 + ((code & 0x3ff) << 10 | (in.u16() & 0x3ffU));
    } else if (code >> 11 == 0x1b) {
      code = kReplacementCode;
    }
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(more == 0 ? code : (0xff80U >> more | code >> (6 * more)));
    for (int index = more; index-- > 0;) text += static_cast<char>(0x80 | (code >> (6 * index) & 0x3f));
  }
  return text;
}

}  // namespace regprof
