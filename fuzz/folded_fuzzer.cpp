#include "import/folded_reader.h"
#include "imported_profile_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  check_imported_profile(data, size, [](std::string_view bytes, Diagnostics& diagnostics) {
    return read_folded(bytes, "input", FoldedColumn::before, diagnostics);
  });
  return 0;
}
