#pragma once

#include <absl/container/inlined_vector.h>

#include "analysis/fields/types/shape.h"

namespace regprof::fields {

/// `size` bytes at `offset + k * stride` from an object's start, for some unknown whole number k.
struct Reach {
  std::int64_t offset = 0;
  std::int64_t stride = 0;
  std::int64_t size = 1;
};

/// A record on the way to a field, and where in it the access lies.
struct Enclosure {
  const Shape* record = nullptr;
  Reach reach;
};

/// An array on the way to a field. Its bounds are counted from the access.
struct ArrayExtent {
  std::int64_t start = 0;
  std::int64_t end = 0;
  const Shape* element = nullptr;
};

struct FieldPath {
  /// False if the bytes are in a hole, lie outside the object, or may be in any of several places.
  bool is_found = false;
  /// As in "order.customer". It can be empty for an object that has neither a name nor fields.
  std::string name;
  /// The name holds that of a member, and not only the object's.
  bool names_member = false;
  /// If the bytes are a whole pointer: its shape.
  const Shape* pointer = nullptr;
  /// The outermost first. They go as far as the search got.
  absl::InlinedVector<Enclosure, 4> enclosures;
  absl::InlinedVector<ArrayExtent, 2> arrays;
};

/// For an access in a variable. `name` stands in where the type has none to give.
[[nodiscard]] FieldPath find_field_in_variable(const Shape& shape, std::string_view name, Reach reach);
/// For one through a pointer, which may lead into an array of such objects.
[[nodiscard]] FieldPath find_field_by_pointer(const Shape& pointee, std::string_view name, Reach reach);

/// Whether `whole` begins with the same members as `head`, which is how C programs derive one type from another.
[[nodiscard]] bool begins_like(const Shape& whole, const Shape& head);

}  // namespace regprof::fields
