#pragma once

#include "profile/profile.h"
#include "query/sample_filter.h"

namespace regprof {

struct LoadOptions;

/// An input that holds sums and no samples: a store, or another tool's profile.
class SummedSource {
 public:
  virtual ~SummedSource() = default;

  /// The sums that pass the filter. The profile has addresses if `options.lines` is set, and may lack a timeline even
  /// if one was asked for. Throws Error for a filter or an option that only single samples could answer.
  /// Without `inlines`, inlined calls are gone before the filter sees the stacks, as they are from a recording.
  [[nodiscard]] virtual Profile load(const FilterSpec& filter, const LoadOptions& options, bool inlines,
                                     Diagnostics& diagnostics) = 0;
};

}  // namespace regprof
