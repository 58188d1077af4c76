#pragma once

#include <numeric>
#include <string>

#include "analysis/fields/code/operation.h"
#include "analysis/fields/types/shape.h"

namespace regprof::fields {

/// What a register is known to hold: `base + offset + k * stride`, for some whole number k. By default nothing is
/// known.
struct Value {
  enum class Base : std::uint8_t {
    number,    ///< Zero. With a stride it may also be a pointer of which nothing is known.
    object,    ///< The start of an object of type `pointee`.
    image,     ///< The module's load address.
    frame,     ///< The canonical frame address.
    thread,    ///< The thread pointer.
    distance,  ///< It may lead from one object to another, so a pointer that it is added to loses its type.
  };

  Base base = Base::number;
  std::int64_t offset = 0;
  /// Never negative. Zero if the offset is exact.
  std::int64_t stride = 1;
  const Shape* pointee = nullptr;
  /// What to call the object if its type has no fields, as in "*buffer.data". It can be null.
  const std::string* origin = nullptr;
  /// Numbers with the same k have the same id, or its negative if theirs is -k. That shows `16 * i + i` to be a
  /// multiple of 17, which is how compilers multiply. Zero if it is related to no other.
  std::int32_t k_id = 0;
  /// For a number with a stride: it comes from small constants alone, as a loop's counter does.
  bool is_counted = false;

  [[nodiscard]] static Value exactly(Base base, std::int64_t offset) { return {base, offset, 0}; }
  [[nodiscard]] static Value pointer_to(const Shape& pointee, const std::string* origin, std::int64_t offset = 0) {
    return {Base::object, offset, 0, &pointee, origin};
  }
  /// Somewhere in the frame, far from every variable.
  [[nodiscard]] static Value lost_in_frame() { return {Base::frame, -(std::int64_t{1} << 46), 1}; }
  /// A stack pointer that has been aligned. Variables are then placed from it, and not from the frame's address.
  [[nodiscard]] static Value realigned_frame() { return exactly(Base::frame, -(std::int64_t{1} << 44)); }

  [[nodiscard]] bool is_pointer() const { return base != Base::number && base != Base::distance; }
  [[nodiscard]] bool is_exact(Base wanted) const { return base == wanted && stride == 0; }
  /// Whether it is known to be no address. No object lies within 64 KiB of zero.
  [[nodiscard]] bool is_count() const {
    return is_counted || (is_exact(Base::number) && offset > -0x10000 && offset < 0x10000);
  }
  bool operator==(const Value&) const = default;
};

/// The largest stride that both are multiples of.
[[nodiscard]] inline std::int64_t common_stride(std::int64_t a, std::int64_t b) {
  return a == INT64_MIN || b == INT64_MIN ? 1 : std::gcd(a, b);
}

using RegisterValues = std::array<Value, kGeneralRegisters>;

/// Only a sum with one pointer in it, which is not scaled, is a pointer.
[[nodiscard]] Value evaluate(const Sum& sum, const RegisterValues& registers);
[[nodiscard]] Value add(const Value& a, const Value& b);

}  // namespace regprof::fields
