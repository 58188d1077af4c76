#pragma once

#include "abi/abi.h"
#include "symbols/data/data_type.h"
#include "variables/value_format.h"

namespace regprof {

/// "order" for "const struct order".
[[nodiscard]] std::string without_type_keywords(std::string_view name);

/// One of C's own types, or of its integers with a stated width. A cast to those needs no debug info.
[[nodiscard]] std::optional<DataType> c_type_named(std::string_view name, const AbiInfo& abi);

/// For a type whose value is a number.
[[nodiscard]] ValueFormat format_of(const DataType& type);

}  // namespace regprof
