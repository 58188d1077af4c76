#include "analysis/annotation/script_lines.h"

#include <set>

#include "query/names.h"

namespace regprof {

bool ScriptLineCounter::matches(const Location& location) {
  if (location.runtime.empty()) return false;
  const auto [verdict, is_new] = verdicts_.try_emplace(&location);
  if (is_new) verdict->second = script_function_matches(pattern_, location.label, location.chain.front().local_to);
  return verdict->second;
}

void ScriptLineCounter::add(const Sample& sample, std::string_view measure) {
  if (!has_script_frames(sample)) return;
  const std::span<const std::size_t> shown = folder_.fold(sample);
  // Recursion puts a function on a stack more than once.
  std::set<const AnnotatedLine*> counted;
  for (const std::size_t index : shown) {
    const Location& location = *sample.locations[index];
    if (!matches(location)) continue;
    const SourceFrame& source = location.chain.front();
    ScriptLines& function = functions_[{measure, location.label, source.local_to}];
    function.runtime = location.runtime;
    function.file = source.file;
    for (AnnotatedLine* sum : {&function.all, &function.lines[source.line]}) {
      if (counted.insert(sum).second) sum->add(sample.weight, index == shown.front());
    }
  }
}

}  // namespace regprof
