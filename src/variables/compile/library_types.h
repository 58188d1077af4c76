#pragma once

// What the languages' own libraries keep inside their strings, pointers and sequences.

#include "symbols/data/data_info.h"
#include "variables/compile/place.h"

namespace regprof {

/// Where the text is of a C string, an array of char, a `std::string` or `std::string_view`, or a string of Rust or
/// Go. None for any other type. `info` is that of the type, if it has any.
[[nodiscard]] std::optional<TextPlace> text_of_string(const DataType& type, const Place& place, DataInfo* info,
                                                      ReadProgram& program);

/// The pointer inside a `std::unique_ptr` or a `std::shared_ptr`. None for any other type.
[[nodiscard]] std::optional<DataMember> pointer_of_smart_pointer(const DataType& type);
/// The pointer to the first element of a `std::vector`, or of a slice of Rust or Go. None for any other type.
[[nodiscard]] std::optional<DataMember> elements_of_sequence(const DataType& type);
/// The one member of a structure that only wraps it, as an atomic does. None for any other type.
[[nodiscard]] std::optional<DataMember> wrapped_member(const DataType& type);

}  // namespace regprof
