#include "import/pprof_reader.h"
#include "imported_profile_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  check_imported_profile(data, size, [](std::string_view bytes, Diagnostics& diagnostics) {
    return read_pprof(bytes, "input", diagnostics);
  });
  return 0;
}
