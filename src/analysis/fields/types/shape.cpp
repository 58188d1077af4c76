#include "analysis/fields/types/shape.h"

#include <dwarf.h>

#include <algorithm>

#include "symbols/dwarf/dwarf_image.h"

namespace regprof::fields {
namespace {

/// These keep the sums and the walks over a damaged file's types in bounds.
constexpr std::uint64_t kMostShapeBytes = std::uint64_t{1} << 40;
constexpr int kMostShapeDepth = 48;

std::int64_t bounded(std::uint64_t bytes) { return static_cast<std::int64_t>(std::min(bytes, kMostShapeBytes)); }

bool is_in_standard_library(std::string_view name) {
  return name.starts_with("std::") || name.starts_with("core::") || name.starts_with("alloc::") ||
         name.starts_with("__gnu_cxx::");
}

bool holds_data(const Shape& shape) {
  if (shape.kind == Shape::Kind::record) return !shape.members.empty() || (shape.size > 1 && !shape.overlays);
  return shape.size != 0 || shape.kind == Shape::Kind::array;
}

}  // namespace

const ShapeMember* Shape::flexible_tail() const {
  if (members.empty() || overlays) return nullptr;
  const Shape& last = *members.back().shape;
  // Before C99 such an array was declared with one element.
  return last.kind == Kind::array && last.size <= last.element->size ? &members.back() : nullptr;
}

const Shape& Shapes::pointee(const Shape& pointer) {
  if (!pointees_.contains(&pointer)) pointees_.emplace(&pointer, &of(pointer.type.target()));
  return *pointees_.at(&pointer);
}

const Shape& Shapes::bytes(std::int64_t size) {
  const Shape& byte = of(DataType::scalar(TypeKind::unsigned_integer, 1));
  return untyped_.try_emplace(size, Shape{.kind = Shape::Kind::array, .size = size, .element = &byte}).first->second;
}

const Shape& Shapes::build(const DataType& declared, int depth) {
  if (depth > kMostShapeDepth) return unknown_;
  const DataType type = info_ != nullptr && declared.is_record() ? info_->complete(declared) : declared;
  const std::pair<const void*, std::string> key(type.die().value_or(Dwarf_Die{}).addr, type.spelling());
  // A pointer that DWARF does not describe has no entry to be known by.
  const bool is_made_up = key.first == nullptr && type.kind() == TypeKind::pointer;
  const auto [entry, is_new] =
      shapes_.try_emplace(is_made_up ? decltype(key)(type.target().die().value_or(Dwarf_Die{}).addr, key.second) : key);
  Shape& kept = entry->second;
  if (!is_new) return kept;

  // The kept shape stays empty meanwhile, in case a damaged type holds itself.
  Shape shape{.type = type, .size = bounded(type.size().value_or(0))};
  if (type.kind() == TypeKind::pointer || type.kind() == TypeKind::reference) {
    shape.kind = Shape::Kind::pointer;
  } else if (type.kind() == TypeKind::array) {
    shape.element = &build(type.target(), depth + 1);
    if (shape.element->size != 0) shape.kind = Shape::Kind::array;
  } else if (type.is_record()) {
    shape.kind = Shape::Kind::record;
    shape.name = type.name();
    add_members(shape, depth);
  }
  return kept = std::move(shape);
}

void Shapes::add_members(Shape& shape, int depth) {
  shape.overlays = shape.type.kind() == TypeKind::union_type;
  for (const DataMember& member : shape.type.members()) {
    const Shape& inner = build(member.type, depth + 1);
    const std::int64_t size = member.bit_size != 0 ? (member.bit_offset + member.bit_size + 7) / 8 : inner.size;
    if (holds_data(inner)) {
      shape.members.push_back({member.name, &inner, bounded(member.offset), size, member.bit_size, member.bit_offset});
    }
  }
  Dwarf_Die die = shape.type.die().value();
  for_each_child(die, [&](Dwarf_Die child) {
    if (dwarf_tag(&child) == DW_TAG_variant_part) add_variants(child, shape, depth);
  });
  std::ranges::stable_sort(shape.members, {}, &ShapeMember::offset);
  shape.is_single = shape.members.size() == 1 && shape.members.front().shape->is_single;
  shape.is_library_wrapper = shape.is_single && is_in_standard_library(info_->qualified_name(die));
}

void Shapes::add_variants(Dwarf_Die variant_part, Shape& shape, int depth) {
  const auto member_of = [&](Dwarf_Die die, std::string_view name) {
    const Shape& inner = build(DataType::of(die), depth + 1);
    return ShapeMember{name, &inner, bounded(number_attribute(die, DW_AT_data_member_location).value_or(0)),
                       inner.size};
  };
  shape.overlays = true;
  std::optional<ShapeMember> tag;
  for_each_child(variant_part, [&](Dwarf_Die child) {
    if (dwarf_tag(&child) == DW_TAG_member) tag = member_of(child, "discriminant");
    for_each_child(child, [&](Dwarf_Die die) {
      const ShapeMember variant = member_of(die, text_attribute(die, DW_AT_name));
      if (!variant.shape->members.empty()) shape.members.push_back(variant);
    });
  });
  // As in Option<Box<T>>, the discriminant can be a value that a variant's field never has.
  const auto holds_tag = [&](const ShapeMember& variant) {
    return std::ranges::any_of(variant.shape->members, [&](const ShapeMember& field) {
      return field.offset <= tag->offset && tag->offset < field.offset + field.size;
    });
  };
  if (tag && std::ranges::none_of(shape.members, holds_tag)) shape.members.push_back(*tag);
}

}  // namespace regprof::fields
