#include "analysis/fields/flow/places.h"

namespace regprof::fields {
namespace {

using Base = Value::Base;

/// `known`, with a stride that also reaches `other`.
Value widened(Value known, const Value& other) {
  const bool are_exact = known.stride == 0 && other.stride == 0;
  known.is_counted = known.is_count() && other.is_count();
  known.stride =
      common_stride(common_stride(known.stride, other.stride), wrapping_difference(known.offset, other.offset));
  if (are_exact) known.offset = std::min(known.offset, other.offset);
  if (known.base == Base::number && other.offset == 0) known.offset = 0;
  known.k_id = 0;
  if (known.origin != other.origin) known.origin = nullptr;
  return known;
}

bool is_null(const Value& value) { return value.is_exact(Base::number) && value.offset == 0; }

bool has_fields(const Value& value) { return value.base == Base::object && value.pointee->has_fields(); }

/// Whether both point into objects of one type, at the same field.
bool differ_by_whole_objects(const Value& a, const Value& b) {
  if (a.base != Base::object || b.base != Base::object || !a.pointee->is_same_type(*b.pointee)) return false;
  const std::int64_t distance = wrapping_difference(a.offset, b.offset);
  return distance == 0 ||
         (a.pointee->size != 0 && a.pointee->flexible_tail() == nullptr && distance % a.pointee->size == 0);
}

bool extends(const Value& whole, const Value& head) {
  return has_fields(whole) && whole.stride == 0 && whole.offset == head.offset &&
         begins_like(*whole.pointee, *head.pointee);
}

}  // namespace

std::pair<const FrameVariable*, std::int64_t> Places::frame_variable_at(std::int64_t offset) const {
  std::pair<const FrameVariable*, std::int64_t> found{};
  for (const FrameVariable& variable : variables_.in_frame) {
    if (at_ < variable.first || at_ >= variable.end) continue;
    const Value base = variable.base == kNoRegister ? Value::exactly(Base::frame, 0) : registers_.at(variable.base);
    const std::int64_t inside = wrapping_difference(offset, wrapping_sum(base.offset, variable.offset));
    if (!base.is_exact(Base::frame) || inside < 0 || inside >= variable.shape->size) continue;
    if (found.first == nullptr) {
      found = {&variable, inside};
      continue;
    }
    const Value earlier = Value::pointer_to(*found.first->shape, nullptr, found.second);
    const Value later = Value::pointer_to(*variable.shape, nullptr, inside);
    if (earlier == later || encloses(earlier, later)) continue;
    if (encloses(later, earlier)) {
      found = {&variable, inside};
    } else if (earlier.pointee->kind != Shape::Kind::scalar || later.pointee->kind != Shape::Kind::scalar) {
      return {};
    }
  }
  return found;
}

FieldPath Places::field_at(const Value& address, std::int64_t size) const {
  std::optional<PlacedVariable> variable;
  if (address.base == Base::object) {
    return find_field_by_pointer(*address.pointee, address.origin != nullptr ? std::string_view(*address.origin) : "",
                                 {address.offset, address.stride, size});
  }
  if (address.base == Base::image) variable = data_.global_at({static_cast<std::uint64_t>(address.offset)});
  if (address.base == Base::thread) variable = data_.thread_local_at(address.offset);
  if (address.base == Base::frame) {
    const auto [local, offset] = frame_variable_at(address.offset);
    if (local != nullptr) {
      variable = {local->shape, local->full_name != nullptr ? std::string_view(*local->full_name) : "", offset};
    }
  }
  if (!variable) return {};
  return find_field_in_variable(*variable->shape, variable->name, {variable->offset, address.stride, size});
}

bool Places::encloses(const Value& outer, const Value& inner) const {
  Value start = outer;
  start.offset = wrapping_difference(outer.offset, inner.offset);
  return std::ranges::any_of(field_at(start, 1).enclosures, [&](const Enclosure& enclosure) {
    return enclosure.reach.offset == 0 && enclosure.reach.stride == 0 && enclosure.record->is_same_type(*inner.pointee);
  });
}

bool Places::stay_in_one_array(const Value& known, const Value& other) const {
  Value start = known;
  start.stride = 0;
  const std::int64_t distance = wrapping_difference(other.offset, known.offset);
  return std::ranges::any_of(field_at(start, 1).arrays, [&](const ArrayExtent& array) {
    return array.start <= distance && distance < array.end && distance % array.element->size == 0;
  });
}

Value Places::either(const Value& known, const Value& other) const {
  if (known == other) return known;
  if (known.base == Base::distance || other.base == Base::distance) return {.base = Base::distance};
  if (!known.is_pointer() && !other.is_pointer()) return widened(known, other);
  // Nothing is accessed through a null pointer.
  if (is_null(known) || is_null(other)) return is_null(known) ? other : known;
  if (!known.is_pointer() || !other.is_pointer()) return {};

  const bool is_object = known.base == Base::object;
  if (known.base == other.base && (!is_object || known.pointee->is_same_type(*other.pointee))) {
    const bool is_plain = is_object && known.pointee->kind <= Shape::Kind::pointer;
    if (known.offset == other.offset || is_plain || differ_by_whole_objects(known, other) ||
        stay_in_one_array(known, other)) {
      return widened(known, other);
    }
  }
  // They lead into different objects, which may still have a type in common.
  const FieldPath other_path = field_at(other, 1);
  for (const Enclosure& own : field_at(known, 1).enclosures) {
    for (const Enclosure& others : other_path.enclosures) {
      const bool are_exact = own.reach.stride == 0 && others.reach.stride == 0;
      if (!are_exact || own.reach.offset != others.reach.offset || !own.record->is_same_type(*others.record)) continue;
      return Value::pointer_to(*own.record, nullptr, own.reach.offset);
    }
  }
  return known.base == Base::frame && other.base == Base::frame ? Value::lost_in_frame() : Value{};
}

Value Places::both(const Value& flowed, const Value& declared) const {
  if (!flowed.is_pointer()) return declared;
  if (differ_by_whole_objects(flowed, declared)) {
    // A pointer that has moved on by whole objects is one into an array.
    Value result = declared;
    const std::int64_t size = declared.pointee->size;
    const bool has_stepped =
        flowed.offset != declared.offset || (flowed.stride != 0 && size != 0 && flowed.stride % size == 0);
    if (has_stepped && declared.pointee->flexible_tail() == nullptr) result.stride = size;
    if (flowed.origin != nullptr) result.origin = flowed.origin;
    return result;
  }
  // The instructions often know more: the structure around a member, or the field that a `char*` came from.
  if (!has_fields(declared)) {
    Value start = flowed;
    start.offset = wrapping_difference(flowed.offset, declared.offset);
    const FieldPath path = field_at(start, 1);
    const bool is_vaguer = flowed.base == Base::object && flowed.pointee->size == 0;
    if (!path.is_found || path.name.empty()) return declared;
    return is_vaguer ? Value{Base::object, declared.offset, 0, declared.pointee, flowed.origin} : flowed;
  }
  if (extends(flowed, declared)) return flowed;
  if (!encloses(flowed, declared)) return declared;
  // An element of a global array gains nothing from the array, and would be held to the rules for indexing it.
  const FieldPath path = field_at(flowed, 1);
  const bool is_outermost = !path.enclosures.empty() && path.enclosures.front().record->is_same_type(*declared.pointee);
  return is_outermost && !declared.pointee->name.empty() ? declared : flowed;
}

Value Places::both_declared(const Value& one, const Value& other) const {
  if (!has_fields(one) || !has_fields(other)) return has_fields(other) || one.pointee->size == 0 ? other : one;
  if (differ_by_whole_objects(one, other)) return widened(one, other);
  if (encloses(one, other)) return one;
  if (encloses(other, one)) return other;
  if (extends(one, other)) return one;
  return extends(other, one) ? other : Value{};
}

}  // namespace regprof::fields
