#pragma once

#include <string>
#include <vector>

#include "analysis/fields/types/shape.h"

namespace regprof::fields {

/// That of nearly all x86-64 and arm64 CPUs.
inline constexpr std::int64_t kCacheLineBytes = 64;

struct LayoutRow {
  /// Empty for a hole.
  std::string name;
  std::string type;
  std::int64_t offset = 0;
  std::int64_t size = 0;
  /// As in DataMember.
  std::uint8_t bit_size = 0;
  std::uint8_t bit_offset = 0;
  /// It is an array that runs on past the type's end.
  bool is_flexible = false;

  [[nodiscard]] bool is_hole() const { return name.empty(); }
  [[nodiscard]] bool overlaps(std::int64_t start, std::int64_t end) const {
    return offset < end && (is_flexible || start < offset + size);
  }
  bool operator==(const LayoutRow&) const = default;
};

/// A structure's fields and holes by offset, with those of its base classes and anonymous members among them.
struct TypeLayout {
  std::string name;
  std::int64_t size = 0;
  std::vector<LayoutRow> rows;

  bool operator==(const TypeLayout&) const = default;
};

[[nodiscard]] TypeLayout layout_of(const Shape& record, std::string name);

}  // namespace regprof::fields
