#pragma once

#include <optional>

#include "base/byte_reader.h"

namespace regprof::dotnet {

/// What a ReadyToRun image says of an instantiation of a generic method, less its type arguments. Modules are numbered
/// by the image, whose own is 0.
struct MethodSignature {
  struct Type {
    std::uint32_t module = 0;
    /// TypeDefOrRef. Zero for a type that has no row.
    std::uint32_t coded_index = 0;
  };

  std::uint32_t module = 0;
  /// In MethodDef, or else in MemberRef.
  std::uint32_t row = 0;
  bool is_member_ref = false;
  Type owner;
};

/// Leaves `in` after the signature.
[[nodiscard]] std::optional<MethodSignature> read_method_signature(ByteReader& in);

}  // namespace regprof::dotnet
