#pragma once

#include <absl/container/node_hash_map.h>

#include <string>
#include <vector>

#include "symbols/data/data_info.h"

namespace regprof::fields {

struct Shape;

struct ShapeMember {
  /// Empty for a base class and for an anonymous member.
  std::string_view name;
  const Shape* shape = nullptr;
  /// The bytes that it lies in.
  std::int64_t offset = 0;
  std::int64_t size = 0;
  /// As in DataMember.
  std::uint8_t bit_size = 0;
  std::uint8_t bit_offset = 0;
};

/// A type's layout, read from DWARF once, since the data flow asks about it at every instruction.
struct Shape {
  enum class Kind : std::uint8_t { scalar, pointer, array, record };

  DataType type;
  Kind kind = Kind::scalar;
  /// A record's. Empty if it is anonymous.
  std::string_view name;
  /// Zero if it is not known.
  std::int64_t size = 0;
  /// An array's.
  const Shape* element = nullptr;
  /// A record's members that hold data, by offset. A Rust enum's are its variants.
  std::vector<ShapeMember> members;
  /// A union or a Rust enum.
  bool overlays = false;
  /// It holds one value or one array, however deeply that is wrapped.
  bool is_single = true;
  /// The same, and it is the standard library's, like std::atomic<long>. Its name says less than its variable's.
  bool is_library_wrapper = false;

  /// Rust describes a pointer with a length as a structure. Its variable, too, has the better name.
  [[nodiscard]] bool is_slice() const { return name.starts_with('&') || name.starts_with('*'); }
  [[nodiscard]] bool has_fields() const {
    return kind == Kind::record && !members.empty() && !is_library_wrapper && !is_slice();
  }
  /// The array at a record's end that runs on past its size, or null.
  [[nodiscard]] const ShapeMember* flexible_tail() const;
  /// Each unit describes a type anew, so one type can have many shapes.
  [[nodiscard]] bool is_same_type(const Shape& other) const {
    return this == &other || (!name.empty() && name == other.name && size == other.size &&
                              std::ranges::equal(members, other.members, {}, &ShapeMember::name, &ShapeMember::name));
  }
};

/// The shapes of one module's types. They last as long as this object.
class Shapes {
 public:
  /// `info` is null for a module without DWARF.
  explicit Shapes(DataInfo* info) : info_(info) {}

  [[nodiscard]] const Shape& of(const DataType& type) { return build(type, 0); }
  /// What a shape of the kind `pointer` points at.
  [[nodiscard]] const Shape& pointee(const Shape& pointer);
  /// For a variable of which only the size is known.
  [[nodiscard]] const Shape& bytes(std::int64_t size);

 private:
  const Shape& build(const DataType& declared, int depth);
  void add_members(Shape& shape, int depth);
  void add_variants(Dwarf_Die variant_part, Shape& shape, int depth);

  DataInfo* info_;
  /// By entry and spelling, since one entry describes all the dimensions of an array.
  absl::node_hash_map<std::pair<const void*, std::string>, Shape> shapes_;
  absl::flat_hash_map<const Shape*, const Shape*> pointees_;
  absl::node_hash_map<std::int64_t, Shape> untyped_;
  Shape unknown_;
};

}  // namespace regprof::fields
