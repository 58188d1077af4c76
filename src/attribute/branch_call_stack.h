#pragma once

#include <vector>

#include "attribute/code_view.h"
#include "attribute/sample_context.h"
#include "model/attribution.h"
#include "model/raw_sample.h"

namespace regprof {

/// With `perf record --call-graph lbr` the branch records are the calls that have not returned, and the kernel's user
/// callchain is a walk by frame pointers that the program does not keep. For such a classified sample, this replaces
/// that chain by the calls.
void take_branch_call_stack(const RawSample& sample, const SampleContext& context, const Attribution& classified,
                            CodeView& code, std::vector<Frame>& user);

}  // namespace regprof
