#pragma once

#include "profile/load/load_profile.h"

namespace regprof {

/// Throws UsageError if the filter or the options ask for something that only single samples can tell, such as a
/// register's value. `input` is what the message calls the sums. `FilterSpec::dates` is left to the source.
void require_answerable_by_sums(const FilterSpec& filter, const LoadOptions& options, std::string_view input);

/// The rows of a summed profile that pass the filter, in the sense of SampleFilter, and only the names that they use.
/// A wait's reason is its label `wait`. The result has no timeline. Throws UsageError for a filter that sums cannot
/// answer, and for a label that no row has. `FilterSpec::dates` is left to the source.
[[nodiscard]] Profile filter_profile(Profile profile, const FilterSpec& filter, Diagnostics& diagnostics);

}  // namespace regprof
