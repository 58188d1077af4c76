#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace regprof {

enum class TypeKind : std::uint8_t {
  /// `void`, or a type that cannot be read.
  nothing,
  signed_integer,
  unsigned_integer,
  boolean,
  floating,
  enumeration,
  pointer,
  reference,
  array,
  /// Or a class.
  structure,
  union_type,
  function,
};

struct DataMember;

struct Enumerator {
  std::string_view name;
  std::uint64_t value = 0;
};

/// A type of the target's program, seen through its typedefs and qualifiers. It is valid while its DataInfo is.
class DataType {
 public:
  DataType() = default;
  /// `die` is a type's own entry.
  explicit DataType(Dwarf_Die die);
  /// The type of a variable, a member or a function's result.
  [[nodiscard]] static DataType of(Dwarf_Die owner);
  /// A number's type that needs no debug info.
  [[nodiscard]] static DataType scalar(TypeKind kind, std::uint8_t size, std::string_view name = {});

  [[nodiscard]] DataType pointer(std::uint8_t pointer_bytes) const;

  [[nodiscard]] TypeKind kind() const;
  [[nodiscard]] bool is_record() const { return kind() == TypeKind::structure || kind() == TypeKind::union_type; }
  [[nodiscard]] bool is_signed() const;
  /// False for a structure that is only declared here. `DataInfo::complete` finds its definition.
  [[nodiscard]] bool is_complete() const;
  /// In bytes. None for an incomplete type, or an array without bounds.
  [[nodiscard]] std::optional<std::uint64_t> size() const;
  /// Its tag or else its typedef's name, without namespaces. Empty for a C pointer or array.
  [[nodiscard]] std::string_view name() const;
  /// For people, as in "order *" or "char[16]".
  [[nodiscard]] std::string spelling() const;
  /// None for a type that DWARF does not describe.
  [[nodiscard]] std::optional<Dwarf_Die> die() const;

  /// What a pointer or a reference points at, or an array's element.
  [[nodiscard]] DataType target() const;
  /// Of an array. None without bounds.
  [[nodiscard]] std::optional<std::uint64_t> count() const;
  /// The data members and base classes of a structure or a union, in their order. A virtual base is left out.
  [[nodiscard]] std::vector<DataMember> members() const;
  /// Also from a base class or an anonymous member, with the offset from the start of this type.
  [[nodiscard]] std::optional<DataMember> member(std::string_view name) const;
  [[nodiscard]] std::vector<Enumerator> enumerators() const;

 private:
  [[nodiscard]] bool is_described() const { return pointers_ == 0 && die_.addr != nullptr; }
  [[nodiscard]] std::vector<Dwarf_Die> dimensions() const;
  [[nodiscard]] std::optional<DataMember> find_member(std::string_view name, int depth) const;

  mutable Dwarf_Die die_{};
  /// Or a scalar's.
  std::string_view typedef_name_;
  /// Of an array of arrays, which DWARF describes in one entry: how many have been indexed.
  std::uint8_t dimension_ = 0;
  /// How many pointers that DWARF does not describe lead to the rest.
  std::uint8_t pointers_ = 0;
  std::uint8_t pointer_bytes_ = 0;
  TypeKind scalar_kind_ = TypeKind::nothing;
  std::uint8_t scalar_size_ = 0;
};

struct DataMember {
  /// Empty for a base class and for an anonymous member.
  std::string_view name;
  DataType type;
  std::uint64_t offset = 0;
  /// A bit field's width, and its distance from the lowest bit of the byte at `offset`. Both are zero otherwise.
  std::uint8_t bit_size = 0;
  std::uint8_t bit_offset = 0;
};

}  // namespace regprof
