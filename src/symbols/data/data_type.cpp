#include "symbols/data/data_type.h"

#include <dwarf.h>
#include <fmt/format.h>

#include "symbols/dwarf/dwarf_image.h"

namespace regprof {
namespace {

/// Ends a walk over types that a damaged file has made circular.
constexpr int kMostTypeDepth = 32;

Dwarf_Die referenced_die(Dwarf_Die owner, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Die die;
  return dwarf_formref_die(dwarf_attr_integrate(&owner, name, &attribute), &die) != nullptr ? die : Dwarf_Die{};
}

bool only_qualifies(int tag) {
  return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
         tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

TypeKind kind_of_encoding(std::uint64_t encoding) {
  switch (encoding) {
    case DW_ATE_signed:
    case DW_ATE_signed_char: return TypeKind::signed_integer;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF: return TypeKind::unsigned_integer;
    case DW_ATE_boolean: return TypeKind::boolean;
    case DW_ATE_float: return TypeKind::floating;
    default: return TypeKind::nothing;
  }
}

/// None for a virtual base, whose place is known only at run time.
std::optional<std::uint64_t> member_offset(Dwarf_Die member) {
  Dwarf_Attribute attribute;
  if (dwarf_attr(&member, DW_AT_data_member_location, &attribute) == nullptr) return 0;
  if (const auto offset = number_attribute(member, DW_AT_data_member_location)) return offset;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  const bool is_fixed =
      dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1 && operations->atom == DW_OP_plus_uconst;
  return is_fixed ? std::optional(operations->number) : std::nullopt;
}

/// DWARF 4 counts a bit field's place from the structure's start. Before, it counted from its word's highest bit.
void place_bit_field(Dwarf_Die die, DataMember& member) {
  const std::optional<std::uint64_t> width = number_attribute(die, DW_AT_bit_size);
  if (!width) return;
  std::uint64_t bit = 8 * member.offset + number_attribute(die, DW_AT_data_bit_offset).value_or(0);
  if (const auto from_top = number_attribute(die, DW_AT_bit_offset)) {
    bit += 8 * number_attribute(die, DW_AT_byte_size).value_or(member.type.size().value_or(0)) - *from_top - *width;
  }
  member.offset = bit / 8;
  member.bit_offset = static_cast<std::uint8_t>(bit % 8);
  member.bit_size = static_cast<std::uint8_t>(*width);
}

}  // namespace

DataType::DataType(Dwarf_Die die) : die_(die) {
  for (int depth = 0; die_.addr != nullptr; ++depth) {
    if (depth == kMostTypeDepth) {
      die_ = {};
    } else if (dwarf_hasattr(&die_, DW_AT_signature) != 0) {
      die_ = referenced_die(die_, DW_AT_signature);
    } else if (only_qualifies(dwarf_tag(&die_))) {
      if (dwarf_tag(&die_) == DW_TAG_typedef) typedef_name_ = text_attribute(die_, DW_AT_name);
      die_ = referenced_die(die_, DW_AT_type);
    } else {
      break;
    }
  }
}

DataType DataType::of(Dwarf_Die owner) { return DataType(referenced_die(owner, DW_AT_type)); }

DataType DataType::scalar(TypeKind kind, std::uint8_t size, std::string_view name) {
  DataType type;
  type.typedef_name_ = name;
  type.scalar_kind_ = kind;
  type.scalar_size_ = size;
  return type;
}

DataType DataType::pointer(std::uint8_t pointer_bytes) const {
  DataType type = *this;
  ++type.pointers_;
  type.pointer_bytes_ = pointer_bytes;
  return type;
}

TypeKind DataType::kind() const {
  if (!is_described()) return pointers_ != 0 ? TypeKind::pointer : scalar_kind_;
  switch (dwarf_tag(&die_)) {
    case DW_TAG_base_type: return kind_of_encoding(number_attribute(die_, DW_AT_encoding).value_or(0));
    case DW_TAG_enumeration_type: return TypeKind::enumeration;
    case DW_TAG_pointer_type: return TypeKind::pointer;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type: return TypeKind::reference;
    case DW_TAG_array_type: return TypeKind::array;
    case DW_TAG_structure_type:
    case DW_TAG_class_type: return TypeKind::structure;
    case DW_TAG_union_type: return TypeKind::union_type;
    case DW_TAG_subroutine_type: return TypeKind::function;
    default: return TypeKind::nothing;
  }
}

bool DataType::is_signed() const {
  if (kind() != TypeKind::enumeration) return kind() == TypeKind::signed_integer;
  // An enumeration that names no underlying type is an int.
  return of(die_).kind() != TypeKind::unsigned_integer;
}

bool DataType::is_complete() const { return !is_described() || dwarf_hasattr(&die_, DW_AT_declaration) == 0; }

std::optional<std::uint64_t> DataType::size() const {
  std::uint64_t elements = 1;
  DataType type = *this;
  for (int depth = 0; type.kind() == TypeKind::array; type = type.target()) {
    const std::optional<std::uint64_t> length = type.count();
    if (!length || ++depth == kMostTypeDepth) return std::nullopt;
    elements *= *length;
  }
  if (type.pointers_ != 0) return elements * type.pointer_bytes_;
  if (type.scalar_size_ != 0) return elements * type.scalar_size_;
  Dwarf_Word bytes = 0;
  if (!type.is_described() || dwarf_aggregate_size(&type.die_, &bytes) != 0) return std::nullopt;
  return elements * bytes;
}

std::string_view DataType::name() const {
  if (!is_described()) return pointers_ == 0 && scalar_size_ != 0 ? typedef_name_ : std::string_view{};
  const std::string_view own = text_attribute(die_, DW_AT_name);
  return own.empty() && (is_record() || kind() == TypeKind::enumeration) ? typedef_name_ : own;
}

std::string DataType::spelling() const {
  std::string marks;
  std::string bounds;
  DataType type = *this;
  for (int depth = 0; type.name().empty() && depth < kMostTypeDepth; ++depth, type = type.target()) {
    if (type.kind() == TypeKind::array) {
      bounds += type.count() ? fmt::format("[{}]", type.count().value_or(0)) : "[]";
    } else if (type.kind() == TypeKind::pointer || type.kind() == TypeKind::reference) {
      marks += type.kind() == TypeKind::pointer ? '*' : '&';
    } else {
      break;
    }
  }
  std::string base(type.name());
  if (base.empty() && type.scalar_size_ != 0) {
    const char letter = type.kind() == TypeKind::floating ? 'f' : type.is_signed() ? 'i' : 'u';
    base = fmt::format("{}{}", letter, 8 * type.scalar_size_);
  }
  if (base.empty()) base = type.kind() == TypeKind::function ? "function" : type.die() ? "{...}" : "void";
  return base + (marks.empty() ? "" : " ") + marks + bounds;
}

std::optional<Dwarf_Die> DataType::die() const { return is_described() ? std::optional(die_) : std::nullopt; }

std::vector<Dwarf_Die> DataType::dimensions() const {
  std::vector<Dwarf_Die> ranges;
  if (kind() != TypeKind::array) return ranges;
  for_each_child(die_, [&](Dwarf_Die child) {
    if (dwarf_tag(&child) == DW_TAG_subrange_type) ranges.push_back(child);
  });
  return ranges;
}

DataType DataType::target() const {
  DataType type = *this;
  if (pointers_ != 0) {
    --type.pointers_;
  } else if (++type.dimension_ >= dimensions().size()) {
    type = is_described() ? of(die_) : DataType();
  }
  return type;
}

std::optional<std::uint64_t> DataType::count() const {
  const std::vector<Dwarf_Die> ranges = dimensions();
  if (dimension_ >= ranges.size()) return std::nullopt;
  if (const auto elements = number_attribute(ranges[dimension_], DW_AT_count)) return elements;
  const std::optional<std::uint64_t> last = number_attribute(ranges[dimension_], DW_AT_upper_bound);
  return last ? std::optional(*last + 1) : std::nullopt;
}

std::vector<DataMember> DataType::members() const {
  std::vector<DataMember> found;
  if (!is_record()) return found;
  for_each_child(die_, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    // A static member is only declared here.
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || dwarf_hasattr(&child, DW_AT_declaration) != 0) return;
    const std::optional<std::uint64_t> offset = member_offset(child);
    if (!offset) return;
    place_bit_field(child, found.emplace_back(DataMember{text_attribute(child, DW_AT_name), of(child), *offset}));
  });
  return found;
}

std::optional<DataMember> DataType::member(std::string_view name) const { return find_member(name, 0); }

std::optional<DataMember> DataType::find_member(std::string_view name, int depth) const {
  const std::vector<DataMember> all = members();
  for (const DataMember& member : all) {
    if (member.name == name) return member;
  }
  for (const DataMember& outer : all) {
    if (!outer.name.empty() || depth == kMostTypeDepth) continue;
    if (std::optional<DataMember> inner = outer.type.find_member(name, depth + 1)) {
      inner->offset += outer.offset;
      return inner;
    }
  }
  return std::nullopt;
}

std::vector<Enumerator> DataType::enumerators() const {
  std::vector<Enumerator> found;
  if (kind() != TypeKind::enumeration) return found;
  for_each_child(die_, [&](Dwarf_Die child) {
    const std::optional<std::uint64_t> value = number_attribute(child, DW_AT_const_value);
    if (dwarf_tag(&child) == DW_TAG_enumerator && value) found.push_back({text_attribute(child, DW_AT_name), *value});
  });
  return found;
}

}  // namespace regprof
