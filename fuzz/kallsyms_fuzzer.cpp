#include <cstdlib>
#include <tuple>

#include "base/bytes.h"
#include "base/text/text_lines.h"
#include "symbols/kernel/kallsyms.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  const std::string_view text = text_of(std::as_bytes(std::span(data, size)));
  const Kallsyms symbols{std::string(text)};
  std::ignore = symbols.address_of("_text");
  for_each_line(text, [&](std::string_view line) {
    const Address address{parse_hex(take_word(line)).value_or(0) + 1};
    const std::optional<Kallsyms::Function> function = symbols.find(address);
    if (function && (function->start > address || function->name.empty())) std::abort();
  });
  return 0;
}
