#include <cstdint>
#include <cstdlib>

#include "base/text/escape.h"
#include "query/names.h"
#include "terminal/text_width.h"

/// The first byte is a width, and the rest a function's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  if (size == 0) return 0;
  const std::string name(data + 1, data + size);
  const std::string shown = fit_name(name, data[0]);
  if (display_width(shown) > data[0] || printable(shown) != shown) std::abort();
  if (name.find('*') == std::string::npos && !function_matches(bare_name(name), name)) std::abort();
  return 0;
}
