// Profiles a piece of the calling process's own work, and prints its commonest stack.

#include <regprof/regprof.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <map>

[[gnu::noinline]] std::uint64_t count_collatz_steps(std::uint64_t limit) {
  std::uint64_t steps = 0;
  for (std::uint64_t start = 1; start < limit; ++start) {
    for (std::uint64_t n = start; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) ++steps;
  }
  return steps;
}

int main() try {
  regprof::SessionOptions options;
  options.pids = {static_cast<std::uint32_t>(getpid())};
  regprof::Session session(options);
  std::cout << count_collatz_steps(1'000'000) << " steps\n";
  session.stop();

  std::map<std::string, std::uint64_t> samples_in;
  while (const regprof::CorrectedSample* sample = session.next()) {
    std::string stack;
    for (const regprof::NamedFrame& frame : sample->frames) stack.append("  ").append(frame.function).append("\n");
    ++samples_in[stack];
  }
  const auto commonest = std::ranges::max_element(samples_in, {}, [](const auto& entry) { return entry.second; });
  if (commonest != samples_in.end()) std::cout << commonest->second << " samples in\n" << commonest->first;
} catch (const regprof::Error& error) {
  std::cerr << error.what() << '\n' << error.remedy() << '\n';
  return 1;
}
