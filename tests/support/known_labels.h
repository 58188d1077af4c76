#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "support/script_samples.h"

namespace regprof::test {

/// By key, the value under each of `serve_0`, `serve_1` and `serve_2` of the programs in tests/programs/variables.
using KnownLabels = std::map<std::string, std::array<std::string, 3>>;

/// The N of the `serve_N` on the stack. None without one.
std::optional<std::size_t> kind_served(const ScriptSample& sample);

/// No sample under a `serve_N` has another value. From the first that has a key on, 99% have it.
void expect_known_labels(const std::vector<ScriptSample>& samples, const KnownLabels& known);

/// A --var for each kind of variable in requests.c, and the values that its source gives them.
Arguments request_variables();
KnownLabels request_labels();

}  // namespace regprof::test
