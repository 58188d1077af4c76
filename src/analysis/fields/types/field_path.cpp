// Walks from an object down to the member that an access lies in. An unknown index shows as a stride, which some array
// on the way must account for: its elements' size divides the stride. If none does, the field is not known.

#include "analysis/fields/types/field_path.h"

#include <fmt/format.h>

#include <algorithm>

namespace regprof::fields {
namespace {

/// Bounds a walk through unions of unions.
constexpr int kMostWalkSteps = 256;
constexpr std::int64_t kEndless = std::int64_t{1} << 48;

std::int64_t floor_remainder(std::int64_t offset, std::int64_t size) { return (offset % size + size) % size; }

/// Compilers fold the constant of `a[i - 1]` into the address, which then lies in whatever comes before `a`. So an
/// indexed address counts as an array's only if it starts out near the array's beginning.
bool starts_near_beginning(const Shape& array, std::int64_t array_size, Reach reach) {
  const std::int64_t step = std::max(reach.stride, array.element->size);
  return reach.stride < array_size &&
         (reach.offset < step || (reach.offset < 8 * step && 2 * reach.offset < array_size));
}

/// Long template arguments would crowd out the field's own name.
std::string short_type_name(std::string_view name) {
  constexpr std::size_t kLongestArguments = 24;
  const std::size_t open = name.find('<');
  const bool is_long = open != std::string_view::npos && name.ends_with('>') && name.size() - open > kLongestArguments;
  return is_long ? fmt::format("{}<...>", name.substr(0, open)) : std::string(name);
}

class FieldWalk {
 public:
  explicit FieldWalk(std::string_view name) { path_.name = name; }

  FieldPath take(bool is_found) {
    path_.is_found = is_found;
    if (is_found && wrapped_from_ != 0) path_.name.resize(wrapped_from_);
    return std::move(path_);
  }

  /// Goes into a variable or an array's element, which is named by its type if that has fields.
  bool enter_object(const Shape& shape, Reach reach, std::int64_t size) {
    if (shape.has_fields() && !shape.name.empty()) {
      path_.name = short_type_name(shape.name);
      path_.names_member = false;
      is_named_by_type_ = true;
      wrapped_from_ = 0;
    }
    return enter(shape, reach, size);
  }

  /// `reach` starts in one of many such elements.
  bool enter_element(const Shape& element, Reach reach) {
    reach.offset = floor_remainder(reach.offset, element.size);
    if (reach.stride % element.size == 0) reach.stride = 0;
    // A vector can span several elements, and then has all of their fields.
    if (reach.offset + reach.size > element.size) {
      if (reach.size < element.size || reach.stride != 0) return !element.has_fields() && reach.stride == 0;
      const bool is_found = enter_object(element, {0, 0, element.size}, element.size);
      path_.pointer = nullptr;
      return is_found;
    }
    return enter_object(element, reach, element.size);
  }

 private:
  using Members = absl::InlinedVector<const ShapeMember*, 4>;

  /// `size` is the shape's, or more for a flexible array and what holds it.
  bool enter(const Shape& shape, Reach reach, std::int64_t size) {
    if (++steps_ > kMostWalkSteps) return false;
    if (shape.kind == Shape::Kind::record && !shape.members.empty()) return enter_record(shape, reach, size);
    if (shape.kind == Shape::Kind::array) return enter_array(shape, reach, size);
    if (shape.kind == Shape::Kind::pointer && reach.offset == 0 && reach.size == shape.size) path_.pointer = &shape;
    return reach.stride == 0;
  }

  bool enter_array(const Shape& array, Reach reach, std::int64_t size) {
    const Shape& element = *array.element;
    path_.arrays.push_back({-reach.offset, size - reach.offset, &element});
    // No field can be mistaken for another in a variable that is one array of numbers.
    const bool is_plain = path_.enclosures.empty() && element.is_single && element.kind != Shape::Kind::record;
    const bool is_indexed_here = reach.stride != 0 && (reach.stride % element.size == 0 || is_plain);
    if (is_indexed_here) {
      if (!starts_near_beginning(array, size, reach) || (!is_plain && reach.size > reach.stride)) return false;
      reach.stride = 0;
    }
    return enter_element(element, reach);
  }

  /// Whether a member has data in those bytes. A base class or a variant can have a hole there.
  bool overlaps(const ShapeMember& member, std::int64_t size, std::int64_t start, std::int64_t end) {
    if (end <= member.offset || member.offset + size <= start) return false;
    const Shape& shape = *member.shape;
    if (shape.members.empty() || ++steps_ > 16 * kMostWalkSteps) return true;
    return std::ranges::any_of(shape.members, [&](const ShapeMember& inner) {
      return overlaps(inner, inner.size, start - member.offset, end - member.offset);
    });
  }

  bool enter_record(const Shape& record, Reach reach, std::int64_t size) {
    path_.enclosures.push_back({&record, reach});
    const ShapeMember* tail = size == kEndless ? record.flexible_tail() : nullptr;
    const auto size_of = [&](const ShapeMember& member) { return &member == tail ? kEndless : member.size; };
    const int steps = steps_;
    Members touched;
    for (const ShapeMember& member : record.members) {
      if (overlaps(member, size_of(member), reach.offset, reach.offset + reach.size)) touched.push_back(&member);
    }
    steps_ = steps;
    if (touched.empty()) return false;
    if (touched.size() > 1) return name_several(record, touched, reach);

    const ShapeMember& member = *touched.front();
    if (!member.name.empty()) {
      const bool only_unwraps = record.is_single && (path_.names_member || record.is_library_wrapper);
      if (only_unwraps && wrapped_from_ == 0) wrapped_from_ = path_.name.size();
      if (!only_unwraps || !path_.name.empty()) append(member.name);
      path_.names_member |= !only_unwraps && !record.is_slice();
    } else if (is_named_by_type_ && !path_.names_member && member.shape->has_fields() && !member.shape->name.empty()) {
      // A field has the same name through a pointer to the base class.
      path_.name = short_type_name(member.shape->name);
    }
    if (member.bit_size != 0) return reach.stride == 0;
    const std::int64_t start = std::max<std::int64_t>(reach.offset - member.offset, 0);
    const std::int64_t end = std::min(reach.offset + reach.size - member.offset, size_of(member));
    return enter(*member.shape, {start, reach.stride, end - start}, size_of(member));
  }

  bool name_several(const Shape& record, const Members& touched, Reach reach) {
    const ShapeMember& first = *touched.front();
    if (record.overlays) {
      if (!follow_alternatives(touched, reach)) return false;
    } else if (reach.stride != 0) {
      return false;
    }
    const bool is_whole = record.overlays || touched.size() == record.members.size();
    if (is_whole && path_.names_member && is_in_named_member(record)) return true;
    const auto name_of = [](const ShapeMember* member) {
      const ShapeMember* named = member;
      while (named->name.empty() && named->shape->name.empty() && !named->shape->members.empty()) {
        named = &named->shape->members.front();
      }
      return named->name.empty() ? short_type_name(named->shape->name) : std::string(named->name);
    };
    const std::string_view separator = record.overlays ? "|" : ",";
    std::string list = name_of(&first);
    for (const ShapeMember* member : std::span(touched).subspan(touched.size() > 3 ? touched.size() - 1 : 1)) {
      list +=
          fmt::format("{}{}", touched.size() > 3 ? fmt::format("{0}...{0}", separator) : separator, name_of(member));
    }
    append(fmt::format("{{{}}}", list));
    path_.names_member |= !record.is_slice();
    return true;
  }

  /// Whether the name so far ends with the member that `record` is, and not with something around it.
  [[nodiscard]] bool is_in_named_member(const Shape& record) const {
    if (path_.enclosures.size() < 2) return true;
    return std::ranges::none_of(
        path_.enclosures[path_.enclosures.size() - 2].record->members,
        [&](const ShapeMember& member) { return member.shape == &record && member.name.empty(); });
  }

  /// The code does not tell which member of a union it means. A pointer's type is known if they all agree on it.
  bool follow_alternatives(const Members& touched, Reach reach) {
    bool is_found = reach.stride == 0;
    bool agree = true;
    const Shape* pointer = nullptr;
    for (const ShapeMember* member : touched) {
      FieldWalk other("");
      other.steps_ = steps_;
      other.path_.enclosures.push_back(path_.enclosures.back());
      const Reach inner{reach.offset - member->offset, reach.stride, reach.size};
      is_found |= inner.offset >= 0 && other.enter(*member->shape, inner, member->size);
      steps_ = other.steps_;
      if (member == touched.front()) pointer = other.path_.pointer;
      agree &= pointer == other.path_.pointer;
    }
    path_.pointer = agree ? pointer : nullptr;
    return is_found;
  }

  void append(std::string_view member) {
    if (!path_.name.empty()) path_.name += '.';
    path_.name += member;
  }

  FieldPath path_;
  bool is_named_by_type_ = false;
  /// Where the name began to go through wrappers of one value, such as std::atomic. That part is cut off.
  std::size_t wrapped_from_ = 0;
  int steps_ = 0;
};

bool is_in_bounds(Reach reach) {
  return reach.offset > -kEndless && reach.offset < kEndless && reach.stride >= 0 && reach.stride < kEndless;
}

}  // namespace

FieldPath find_field_in_variable(const Shape& shape, std::string_view name, Reach reach) {
  if (!is_in_bounds(reach) || reach.offset < 0 || reach.offset + reach.size > shape.size) return {};
  FieldWalk walk(name);
  return walk.take(walk.enter_object(shape, reach, shape.size));
}

FieldPath find_field_by_pointer(const Shape& pointee, std::string_view name, Reach reach) {
  if (!is_in_bounds(reach)) return {};
  FieldWalk walk(name);
  const bool is_inside = reach.offset >= 0 && reach.offset + reach.size <= pointee.size;
  if (pointee.flexible_tail() != nullptr) {
    return walk.take(reach.offset >= 0 && walk.enter_object(pointee, reach, kEndless));
  }
  const bool steps_by_objects = pointee.size != 0 && reach.stride != 0 && reach.stride % pointee.size == 0;
  if (steps_by_objects) return walk.take(walk.enter_element(pointee, reach));
  // Past a structure's end may be the next of an array, but as well the rest of a larger one, or a payload.
  if (pointee.kind == Shape::Kind::record || pointee.kind == Shape::Kind::array) {
    return walk.take(is_inside && walk.enter_object(pointee, reach, pointee.size));
  }
  if (pointee.size != 0 && reach.stride == 0) static_cast<void>(walk.enter_element(pointee, reach));
  return walk.take(true);
}

bool begins_like(const Shape& whole, const Shape& head) {
  return head.size <= whole.size && !head.overlays && std::ranges::all_of(head.members, [&](const ShapeMember& member) {
           const FieldPath own = find_field_in_variable(head, "", {member.offset, 0, 1});
           const FieldPath other = find_field_in_variable(whole, "", {member.offset, 0, 1});
           const std::size_t dot = own.name.rfind('.');
           return other.is_found && dot != std::string::npos &&
                  other.name.ends_with(std::string_view(own.name).substr(dot));
         });
}

}  // namespace regprof::fields
