// Prints how many samples each function of a recording earned.

#include <regprof/regprof.h>

#include <iostream>
#include <map>

int main(int argc, char** argv) try {
  regprof::Recording recording(argc > 1 ? argv[1] : "regprof.data");
  std::map<std::string_view, std::uint64_t> samples_in;
  while (const regprof::CorrectedSample* sample = recording.next()) {
    if (!sample->frames.empty()) ++samples_in[sample->frames.front().function];
  }
  for (const auto& [function, count] : samples_in)
    std::cout << count << '\t' << (function.empty() ? "?" : function) << '\n';
} catch (const regprof::Error& error) {
  std::cerr << error.what() << '\n' << error.remedy() << '\n';
  return 1;
}
