#include "variables/compile/c_types.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "variables/read_steps.h"

namespace regprof {

std::string without_type_keywords(std::string_view name) {
  std::vector<std::string_view> words = split(name, ' ');
  for (const std::string_view keyword : {"const", "volatile", "struct", "class", "union", "enum"})
    std::erase(words, keyword);
  return join(words, " ");
}

std::optional<DataType> c_type_named(std::string_view name, const AbiInfo& abi) {
  const auto integer = [](bool is_signed, unsigned size) {
    return DataType::scalar(is_signed ? TypeKind::signed_integer : TypeKind::unsigned_integer,
                            static_cast<std::uint8_t>(size));
  };
  if (name == "void") return DataType();
  if (name == "char") return DataType::scalar(TypeKind::signed_integer, 1, "char");
  if (name == "bool") return DataType::scalar(TypeKind::boolean, 1, "bool");
  if (name == "float" || name == "double") return DataType::scalar(TypeKind::floating, name == "float" ? 4 : 8);
  if (name == "size_t" || name == "uintptr_t" || name == "ssize_t")
    return integer(name == "ssize_t", abi.pointer_bytes);
  for (const unsigned bits : {8U, 16U, 32U, 64U}) {
    if (name == fmt::format("int{}_t", bits) || name == fmt::format("i{}", bits)) return integer(true, bits / 8);
    if (name == fmt::format("uint{}_t", bits) || name == fmt::format("u{}", bits)) return integer(false, bits / 8);
  }

  std::vector<std::string_view> words = split(name, ' ');
  const bool is_signed = std::erase(words, "unsigned") == 0;
  const std::size_t longs = std::erase(words, "long");
  const unsigned size = std::erase(words, "char") != 0    ? 1
                        : std::erase(words, "short") != 0 ? 2
                        : longs == 0                      ? 4
                        : longs == 1                      ? abi.pointer_bytes
                                                          : 8U;
  std::erase(words, "signed");
  std::erase(words, "int");
  return words.empty() ? std::optional(integer(is_signed, size)) : std::nullopt;
}

ValueFormat format_of(const DataType& type) {
  using Kind = ValueFormat::Kind;
  switch (type.kind()) {
    case TypeKind::boolean: return {Kind::boolean};
    case TypeKind::floating: return {type.size() == 4 ? Kind::float32 : Kind::float64};
    case TypeKind::pointer:
    case TypeKind::array:
    case TypeKind::function: return {Kind::address};
    default: break;
  }
  ValueFormat format{type.is_signed() ? Kind::signed_number : Kind::unsigned_number};
  for (const Enumerator& each : type.enumerators())
    format.names.emplace(extend_bits(each.value, 8 * type.size().value_or(8), type.is_signed()), each.name);
  return format;
}

}  // namespace regprof
