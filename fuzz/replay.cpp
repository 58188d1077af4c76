

#include <cstdio>
#include <span>

#include "base/os/file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main(int argc, char** argv) {
  for (const char* path : std::span(argv + 1, argv + argc)) {
    const auto text = regprof::read_file(path);
    if (!text) {
      std::perror(path);
      return 1;
    }
    // A buffer of the exact size lets AddressSanitizer see a read past its end.
    const std::vector<std::uint8_t> input(text->begin(), text->end());
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
}
