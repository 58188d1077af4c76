#include <cstdlib>

#include "runtimes/jit/jit_formats.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  JitTable table;
  for (JitFunction& function : parse_perf_map(text_of(std::as_bytes(std::span(data, size)))).functions) {
    table.add(std::move(function));
  }
  for (const JitFunction& function : table.functions()) {
    if (table.find(function.range.start, 0) == nullptr || table.find(function.range.end - 1, 0) == nullptr)
      std::abort();
  }
  return 0;
}
