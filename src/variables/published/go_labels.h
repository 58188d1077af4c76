#pragma once

// `pprof.Do` hangs its labels on the goroutine, in `g.labels`. Up to Go 1.23 they are a map, and from 1.24 a slice.

#include <vector>

#include "variables/module_data.h"
#include "variables/read_program.h"

namespace regprof {

inline constexpr std::size_t kMostGoLabels = 8;

struct LabelPlace {
  TextPlace key;
  TextPlace value;
};

/// Those of the sampled thread's goroutine. None unless the module is a 64-bit Go program. Throws Error if its version
/// is not known and it has no debug info.
[[nodiscard]] std::vector<LabelPlace> go_label_places(ModuleData& module, ReadProgram& program);

}  // namespace regprof
