#pragma once

#include "analysis/fields/code/function_code.h"

namespace regprof::fields {

/// The operations that a `switch` or a computed `goto` may lead to, sorted. It errs towards too many.
[[nodiscard]] std::vector<OperationId> jump_table_targets(const Image& image, const FunctionCode& code);

}  // namespace regprof::fields
