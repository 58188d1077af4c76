#pragma once

#include <vector>

#include "analysis/fields/code/operation.h"
#include "base/bytes.h"

namespace regprof::fields {

/// These append an operation for each instruction of `code`, which is at `start`. Bytes that they do not know become
/// an operation that may touch any memory and any register.
void decode_x86_64(Bytes code, ElfAddress start, std::vector<Operation>& operations);
void decode_arm64(Bytes code, ElfAddress start, std::vector<Operation>& operations);

}  // namespace regprof::fields
