#pragma once

#include "symbols/data/data_info.h"
#include "variables/compile/place.h"

namespace regprof {

/// Where the text is of a C string, an array of char, a `std::string` or `std::string_view`, or a string of Rust or
/// Go. None for any other type. `info` is that of the type, if it has any.
[[nodiscard]] std::optional<TextPlace> text_of_string(const DataType& type, const Place& place, DataInfo* info,
                                                      ReadProgram& program);

/// The first pointer among a structure's members, however deep, as a smart pointer or a buffer has it.
[[nodiscard]] std::optional<DataMember> first_pointer_in(const DataType& type, int depth = 0);

}  // namespace regprof
