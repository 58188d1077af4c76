#include "variables/compile/library_types.h"

#include <dwarf.h>

namespace regprof {
namespace {

constexpr int kMostWrapperDepth = 12;

bool is_char(const DataType& type) { return type.size() == 1 && type.name().ends_with("char"); }

/// A C++ library's types are known by name and laid out here, since Clang leaves their members out of the DWARF.
class CppStrings {
 public:
  CppStrings(const Place& place, ReadProgram& program) : place_(place), program_(program) {}

  std::optional<TextPlace> find(std::string_view name) {
    if (name.starts_with("std::__cxx11::basic_string<char,")) return TextPlace{word(0), word(1)};
    if (name.starts_with("std::basic_string<char,")) return TextPlace{word(0), program_.constant(UINT64_MAX), true};
    if (name.starts_with("std::basic_string_view<char,")) return TextPlace{word(1), word(0)};
    if (name.starts_with("std::__1::basic_string_view<char,")) return TextPlace{word(0), word(1)};
    if (name.starts_with("std::__1::basic_string<char,")) return libcxx_string();
    return std::nullopt;
  }

 private:
  StepId word(std::uint64_t index) {
    const std::uint8_t bytes = program_.abi().pointer_bytes;
    return place_.inside(index * bytes).read(bytes, program_);
  }

  /// The lowest bit tells a long one. A short one has its length in the other seven, and then its text.
  TextPlace libcxx_string() {
    const StepId first = place_.read(1, program_);
    const StepId is_long = program_.with(READ_BIT_AND, first, 1);
    const StepId short_text = place_.inside(1).address(program_);
    if (program_.is_unknown(short_text)) return {word(2), word(1)};
    return {program_.choose(is_long, word(2), short_text),
            program_.choose(is_long, word(1), program_.with(READ_SHIFT_RIGHT, first, 1))};
  }

  const Place& place_;
  ReadProgram& program_;
};

/// However deep among a structure's members. With a `target`, one that points at a type of that spelling.
std::optional<DataMember> first_pointer_in(const DataType& type, const std::string& target = {}, int depth = 0) {
  for (const DataMember& member : depth < kMostWrapperDepth ? type.members() : std::vector<DataMember>{}) {
    if (member.type.kind() == TypeKind::pointer && (target.empty() || member.type.target().spelling() == target))
      return member;
    if (std::optional<DataMember> inner = first_pointer_in(member.type, target, depth + 1)) {
      inner->offset += member.offset;
      return inner;
    }
  }
  return std::nullopt;
}

DataType first_template_argument(const DataType& type) {
  std::optional<DataType> argument;
  for_each_child(type.die().value(), [&](Dwarf_Die child) {
    if (!argument && dwarf_tag(&child) == DW_TAG_template_type_parameter) argument = DataType::of(child);
  });
  return argument.value_or(DataType());
}

/// The pointer and the length of a string of Rust or Go.
std::optional<std::pair<DataMember, DataMember>> pointer_and_length(const DataType& type, std::string_view name) {
  std::optional<DataMember> pointer;
  std::optional<DataMember> length;
  if (name == "string") {
    pointer = type.member("str");
    length = type.member("len");
  } else if (name == "&str" || name == "&mut str" || name.starts_with("alloc::boxed::Box<str")) {
    pointer = type.member("data_ptr");
    length = type.member("length");
  } else if (const auto bytes = name == "alloc::string::String" ? type.member("vec") : std::nullopt) {
    pointer = first_pointer_in(bytes->type);
    length = bytes->type.member("len");
  }
  return pointer && length ? std::optional(std::pair(*pointer, *length)) : std::nullopt;
}

}  // namespace

std::optional<DataMember> pointer_of_smart_pointer(const DataType& type) {
  if (!type.name().starts_with("unique_ptr<") && !type.name().starts_with("shared_ptr<")) return std::nullopt;
  // A deleter can hold pointers too.
  return first_pointer_in(type, first_template_argument(type).spelling());
}

std::optional<DataMember> elements_of_sequence(const DataType& type) {
  const std::string_view name = type.name();
  if (name.starts_with("vector<") && !name.starts_with("vector<bool"))
    return first_pointer_in(type, first_template_argument(type).spelling());
  return name.starts_with("[]") || name.starts_with("&[") || name.starts_with("&mut [") ? first_pointer_in(type)
                                                                                        : std::nullopt;
}

std::optional<DataMember> wrapped_member(const DataType& type) {
  DataMember inner{{}, type};
  for (int depth = 0; inner.type.is_record() && depth < kMostWrapperDepth; ++depth) {
    std::vector<DataMember> members = inner.type.members();
    std::erase_if(members, [](const DataMember& member) { return member.type.size() == 0U; });
    if (members.size() != 1 || members.front().bit_size != 0) return std::nullopt;
    inner = {{}, members.front().type, inner.offset + members.front().offset};
  }
  return type.is_record() && !inner.type.is_record() ? std::optional(inner) : std::nullopt;
}

std::optional<TextPlace> text_of_string(const DataType& type, const Place& place, DataInfo* info,
                                        ReadProgram& program) {
  const std::uint8_t word = program.abi().pointer_bytes;
  if (type.kind() == TypeKind::pointer && is_char(type.target()))
    return TextPlace{place.read(word, program), program.constant(UINT64_MAX), true};
  if (type.kind() == TypeKind::array && is_char(type.target())) {
    // An array of one at a structure's end stands for any length.
    const std::uint64_t count = type.count().value_or(0);
    return TextPlace{place.address(program), program.constant(count > 1 ? count : UINT64_MAX), true};
  }
  const std::optional<Dwarf_Die> die = type.is_record() && info != nullptr ? type.die() : std::nullopt;
  if (!die) return std::nullopt;
  const std::string name = info->qualified_name(*die);
  const auto parts = pointer_and_length(type, name);
  if (!parts) return CppStrings(place, program).find(name);
  return TextPlace{place.inside(parts->first.offset).read(word, program),
                   place.inside(parts->second.offset).read(word, program)};
}

}  // namespace regprof
