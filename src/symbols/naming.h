#pragma once

#include <absl/container/inlined_vector.h>

#include "model/location.h"

namespace regprof {

/// How much was known when an address was named. Recordings store these numbers.
enum class Detail : std::uint8_t { nothing, symbol, line, inline_chain };

using SourceChain = absl::InlinedVector<SourceFrame, 1>;

/// What one source of names says about one address. Its strings live in a NamePool.
struct Naming {
  Detail detail = Detail::nothing;
  /// As in Location.
  SourceChain chain{SourceFrame{}};
  /// From the start of the function to the address.
  std::optional<std::uint64_t> bytes_into_function;

  [[nodiscard]] static Naming of_symbol(std::string_view function, std::uint64_t bytes_into_function) {
    return {Detail::symbol, {{.function = function}}, bytes_into_function};
  }
};

}  // namespace regprof
