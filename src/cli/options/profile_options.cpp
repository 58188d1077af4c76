#include "cli/options/profile_options.h"

#include "profile/load/latency.h"

namespace regprof {

Option native_option(bool& native) {
  return flag_option("--native", "Show an interpreter's own frames too, among those of its scripts", native);
}

std::vector<Option> ProfileOptions::options() {
  std::vector<Option> result = filter_options(filter);
  result.push_back({"--weight", "EXPR", "Weigh each sample by this value, such as arg1 for the bytes of malloc",
                    [this](const std::string& text) { weight = Expression::parse(text); }});
  result.push_back(
      flag_option("--unsampled", "Show the CPU time that no sample stands for, as [unsampled]", unsampled));
  result.push_back(flag_option(
      "--latency", "Show wall-clock cost: divide each sample's time by the number of CPUs that were busy", latency));
  result.push_back(flag_option("--no-inline", "Charge inlined code to the function that holds it", inlines, false));
  result.push_back(native_option(native));
  result.push_back(
      flag_option("--wakers", "Show each wait under the stack that woke it, or that held its lock", wakers));
  return result;
}

Profile ProfileOptions::load(const InputOptions& input, LoadOptions needs, Diagnostics& diagnostics) const {
  Sources sources = input.sources();
  sources.stream.symbols.inlines &= inlines;
  needs.native = native;
  needs.wakers = wakers;
  needs.weight = weight;
  needs.unsampled = unsampled;
  if (latency) return load_latency_profile(std::move(sources), filter, needs, diagnostics);
  return load_profile(std::move(sources), filter, needs, diagnostics);
}

}  // namespace regprof
