#include "cli/options/profile_options.h"

namespace regprof {

std::vector<Option> ProfileOptions::options() {
  std::vector<Option> result = filter_options(filter);
  result.push_back({"--weight", "EXPR", "Weigh each sample by this value, such as arg1 for the bytes of malloc",
                    [this](const std::string& text) { weight = Expression::parse(text); }});
  result.push_back(
      flag_option("--unsampled", "Show the CPU time that no sample stands for, as [unsampled]", unsampled));
  result.push_back(flag_option("--no-inline", "Charge inlined code to the function that holds it", inlines, false));
  return result;
}

Profile ProfileOptions::load(const InputOptions& input, LoadOptions needs, Diagnostics& diagnostics) const {
  Sources sources = input.sources();
  sources.stream.symbols.inlines &= inlines;
  needs.weight = weight;
  needs.unsampled = unsampled;
  return load_profile(std::move(sources), filter, needs, diagnostics);
}

}  // namespace regprof
