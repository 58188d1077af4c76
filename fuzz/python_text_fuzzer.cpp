#include <cstdlib>

#include "runtimes/python/line_table.h"
#include "runtimes/python/source_scopes.h"

// The input is a line table in each encoding, and then a source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  const Bytes bytes = std::as_bytes(std::span(data, size));
  for (const std::uint32_t minor : {9U, 10U, 11U}) {
    for (const std::int64_t instruction : {0, 30, 4000, INT32_MAX}) {
      // The start of a table gives the whole one's line, or none.
      const std::uint32_t by_start = python::line_at({minor, 1, bytes.first(size / 2), false}, instruction);
      if (by_start != 0 && by_start != python::line_at({minor, 1, bytes}, instruction)) std::abort();
    }
  }
  const python::SourceScopes scopes(text_of(bytes));
  for (std::uint32_t line = 0; line < 40; ++line) {
    for (const char* name : {"f", "<lambda>"}) {
      if (!scopes.qualify(name, line).ends_with(name)) std::abort();
    }
  }
  return 0;
}
