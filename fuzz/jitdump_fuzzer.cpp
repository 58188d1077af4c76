#include <cstdlib>

#include "runtimes/jit/jit_formats.h"

// A dump that is read in two parts, as while it grows, must give what it gives in one.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  const Bytes bytes = std::as_bytes(std::span(data, size));
  JitTable whole;
  JitDumpParser().parse(bytes, whole);

  JitTable in_parts;
  JitDumpParser parser;
  const std::size_t used = parser.parse(bytes.first(size / 2), in_parts);
  parser.parse(bytes.subspan(used), in_parts);
  if (in_parts.functions().size() != whole.functions().size()) std::abort();
  return 0;
}
