#pragma once

#include "analysis/calls/call_comparison.h"
#include "base/text/json_writer.h"
#include "terminal/text_page.h"

namespace regprof {

/// The chosen calls beside the others, and the paths on which they spend their extra time. Paths with less than
/// `least_percent` of it are left out.
void write_call_comparison(const CallComparison& comparison, double least_percent, TextPage& page);
/// The member "calls", with every path that a chosen call has a sample on.
void write_call_comparison_json(const CallComparison& comparison, JsonWriter& json);

}  // namespace regprof
