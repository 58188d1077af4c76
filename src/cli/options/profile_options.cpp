#include "cli/options/profile_options.h"

#include "base/text/text.h"
#include "cli/allocator.h"
#include "profile/load/latency.h"

namespace regprof {
namespace {

std::vector<Option> rewrite_options(StackRewrite& rewrite, FilterSpec& filter) {
  const auto rules = [&rewrite]() -> MyCodeRules& {
    return rewrite.my_code ? *rewrite.my_code : rewrite.my_code.emplace();
  };
  const auto name_in = [](const std::string& text) {
    if (trim(text).empty()) throw UsageError("the name is empty", "Write one, or leave the option out.");
    return std::string(trim(text));
  };
  return {
      {"--mine", "WHAT",
       "Charge libraries, runtimes and the kernel to their callers in your own code. WHAT says which that is: a "
       "folder, a file, a program, a package or a namespace",
       [rules](const std::string& text) { rules().mine.emplace_back(trim(text)); }, Arity::optional},
      {"--not-mine", "WHAT", "The same as --mine, with this counted as a library",
       [=](const std::string& text) { rules().not_mine.push_back(name_in(text)); }, Arity::many},
      {"--hide", "NAME", "Take this function out of the stacks, and charge its own time to its caller",
       [=, &rewrite](const std::string& text) { rewrite.hidden_functions.push_back(name_in(text)); }, Arity::many},
      {"--hide-module", "NAME", "The same for all functions of this program, library or script",
       [=, &rewrite](const std::string& text) { rewrite.hidden_modules.push_back(name_in(text)); }, Arity::many},
      {"--root", "NAME", "Only stacks that hold this function, and without its callers",
       [=, &rewrite, &filter](const std::string& text) {
         filter.roots.push_back(rewrite.roots.emplace_back(name_in(text)));
       },
       Arity::many},
  };
}

}  // namespace

Option native_option(bool& native) {
  return flag_option("--native", "Show an interpreter's own frames too, among those of its scripts", native);
}

std::vector<Option> ProfileOptions::options() {
  std::vector<Option> result = filter_options(filter);
  std::ranges::move(rewrite_options(rewrite, filter), std::back_inserter(result));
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
  prefer_huge_pages();
  Sources sources = input.sources();
  sources.stream.symbols.inlines &= inlines;
  needs.native = native;
  needs.wakers = wakers;
  needs.weight = weight;
  needs.unsampled = unsampled;
  needs.files |= rewrite.my_code.has_value();
  Profile profile = latency ? load_latency_profile(std::move(sources), filter, needs, diagnostics)
                            : load_profile(std::move(sources), filter, needs, diagnostics);
  StackRewrite asked = rewrite;
  asked.kept_functions = filter.functions;
  rewrite_stacks(profile, asked, diagnostics);
  return profile;
}

}  // namespace regprof
