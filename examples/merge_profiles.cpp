// Merges recordings, prints the samples of each value of a label, and writes one file of them all.
//
//   merge_profiles KEY OUTPUT RECORDING...      such as: merge_profiles service all.pprof *.data

#include <regprof/regprof.h>

#include <iostream>
#include <map>

int main(int argc, char** argv) try {
  if (argc < 4) throw regprof::UsageError("too few arguments", "Give a label's key, an output file, and recordings.");
  regprof::ProfileLoader loader({.on_warning = [](std::string_view text) { std::cerr << text << '\n'; }});
  loader.on_cpu();

  regprof::LoadedProfile all;
  for (int i = 3; i < argc; ++i) all.merge(loader.load(argv[i]));

  std::map<std::string_view, std::uint64_t> samples_with;
  all.for_each_stack([&](const regprof::StackTotal& stack) {
    samples_with[stack.details().label(argv[1]).value_or("(none)")] += stack.samples();
  });
  for (const auto& [value, count] : samples_with) std::cout << count << '\t' << value << '\n';
  all.export_to(argv[2]);
} catch (const regprof::Error& error) {
  std::cerr << error.what() << '\n' << error.remedy() << '\n';
  return 1;
}
