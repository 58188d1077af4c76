#include "runtimes/v8/heap.h"

#include <algorithm>

namespace regprof::v8 {
namespace {

constexpr std::uint16_t kNoType = 0xffff;

// The bits of a string's instance type.
constexpr std::uint16_t kRepresentationMask = 7;
constexpr std::uint16_t kOneByteBit = 8;
constexpr std::uint16_t kUncachedExternalBit = 16;
enum class Representation : std::uint8_t { sequential = 0, cons = 1, external = 2, sliced = 3, thin = 5 };

/// What follows a string's length: its characters, or the one or two values that lead to them.
constexpr std::size_t kStringFirst = 16;
constexpr std::size_t kStringSecond = 24;

void append_utf8(char32_t code_point, std::string& out) {
  if (code_point < 0x80) return out.push_back(static_cast<char>(code_point));
  const unsigned trailing = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  out.push_back(static_cast<char>((0xff80U >> trailing) | (code_point >> (6 * trailing))));
  for (unsigned left = trailing; left-- > 0;)
    out.push_back(static_cast<char>(0x80 | ((code_point >> (6 * left)) & 63)));
}

std::string utf8_of(std::u16string_view units) {
  const auto is_high = [](char32_t unit) { return (unit & 0xfc00) == 0xd800; };
  const auto is_low = [](char32_t unit) { return (unit & 0xfc00) == 0xdc00; };
  std::string text;
  for (std::size_t index = 0; index < units.size(); ++index) {
    char32_t code_point = units[index];
    if (is_high(code_point) && index + 1 < units.size() && is_low(units[index + 1])) {
      code_point = 0x10000 + ((code_point & 0x3ff) << 10) + (units[++index] & 0x3ffU);
    } else if (is_high(code_point) || is_low(code_point)) {
      code_point = U'\ufffd';
    }
    append_utf8(code_point, text);
  }
  return text;
}

}  // namespace

std::uint16_t Heap::instance_type(Tagged map) {
  constexpr std::size_t kMapInstanceType = 12;
  constexpr std::size_t kMostMaps = 4096;
  if (!map.is_object()) return kNoType;
  if (const auto known = instance_types_.find(map.bits); known != instance_types_.end()) return known->second;
  const std::uint16_t type = memory_.get<std::uint16_t>(map.address() + kMapInstanceType).value_or(kNoType);
  if (kind_of_type(type) == ObjectKind::other) return type;
  if (instance_types_.size() == kMostMaps) instance_types_.clear();
  return instance_types_[map.bits] = type;
}

ObjectKind Heap::kind_of_type(std::uint16_t type) const {
  return type < layout_.kinds.size() ? layout_.kinds[type] : ObjectKind::other;
}

Object Heap::object(Tagged value) {
  Object object;
  object.self = value;
  if (!value.is_object()) return object;
  object.size_ = memory_.read_some(value.address(), object.bytes_);
  object.instance_type = instance_type(object.field(0));
  object.kind = kind_of_type(object.instance_type);
  return object;
}

std::optional<Object> Heap::object(Tagged value, ObjectKind kind) {
  const Object found = object(value);
  return found.kind == kind ? std::optional(found) : std::nullopt;
}

Tagged Heap::field(Tagged object, std::uint64_t offset) const {
  return {object.is_object() ? memory_.get<std::uint64_t>(object.address() + offset).value_or(0) : 0};
}

std::optional<std::size_t> Heap::array_length(Tagged value, ObjectKind kind) {
  const std::optional<Object> array = object(value, kind);
  if (!array) return std::nullopt;
  return static_cast<std::uint32_t>(array->field(kArrayLength).smi());
}

std::optional<ByteBuffer> Heap::byte_array(Tagged value) {
  constexpr std::size_t kMostBytes = std::size_t{4} << 20;
  const std::optional<std::size_t> length = array_length(value, ObjectKind::byte_array);
  if (!length || *length > kMostBytes) return std::nullopt;
  ByteBuffer bytes(*length);
  if (!bytes.empty() && !memory_.read(value.address() + kArrayData, bytes)) return std::nullopt;
  return bytes;
}

std::optional<TaggedArray> Heap::array(Tagged value, std::size_t most) {
  const std::optional<std::size_t> length = array_length(value, ObjectKind::array);
  if (!length) return std::nullopt;
  TaggedArray array{std::vector<Tagged>(std::min(*length, most))};
  const auto bytes = std::as_writable_bytes(std::span(array.elements));
  if (!bytes.empty() && !memory_.read(value.address() + kArrayData, bytes)) return std::nullopt;
  return array;
}

std::optional<std::string> Heap::name(Tagged string) {
  constexpr std::uint64_t kMostCharacters = 1024;
  std::u16string units;
  const bool is_read = visit_string(string, kMostCharacters, [&](Bytes characters, std::size_t width) {
    for (std::size_t at = 0; at < characters.size(); at += width)
      units.push_back(width == 1 ? std::to_integer<char16_t>(characters[at]) : load<char16_t>(&characters[at]));
  });
  return is_read ? std::optional(utf8_of(units)) : std::nullopt;
}

bool Heap::visit_characters(Address start, std::uint64_t count, std::size_t width, TextVisitor visit) {
  constexpr std::uint64_t kPieceBytes = 64 << 10;
  for (std::uint64_t done = 0; done < count * width; done += kPieceBytes) {
    characters_.resize(std::min(count * width - done, kPieceBytes));
    if (!memory_.read(start + done, characters_)) return false;
    visit(characters_, width);
  }
  return true;
}

bool Heap::visit_string(Tagged string, std::uint64_t most, TextVisitor visit) {
  constexpr std::size_t kMostParts = 256;
  // The parts that are still to come, last first. V8 slices only flat strings, so only those have a `start`.
  struct Part {
    Tagged string;
    std::uint32_t start = 0;
    std::optional<std::uint32_t> length{};
  };
  std::vector<Part> parts{{string}};
  for (std::size_t count = 0; !parts.empty() && most > 0; ++count) {
    const Part part = parts.back();
    parts.pop_back();
    const std::optional<Object> found = object(part.string, ObjectKind::string);
    if (!found || count == kMostParts) return false;
    const std::uint32_t length = part.length.value_or(found->get<std::uint32_t>(kStringLength));
    Address characters = part.string.address() + kStringFirst;
    switch (static_cast<Representation>(found->instance_type & kRepresentationMask)) {
      case Representation::sequential: break;
      case Representation::external:
        if ((found->instance_type & kUncachedExternalBit) != 0) return false;
        characters = {found->get<std::uint64_t>(kStringSecond)};
        break;
      case Representation::cons:
        parts.push_back({found->field(kStringSecond)});
        parts.push_back({found->field(kStringFirst)});
        continue;
      case Representation::sliced:
        parts.push_back(
            {found->field(kStringFirst), static_cast<std::uint32_t>(found->field(kStringSecond).smi()), length});
        continue;
      case Representation::thin: parts.push_back({found->field(kStringFirst), part.start, length}); continue;
      default: return false;
    }
    const std::size_t width = (found->instance_type & kOneByteBit) != 0 ? 1 : 2;
    const std::uint64_t taken = std::min<std::uint64_t>(length, most);
    if (!visit_characters(characters + part.start * width, taken, width, visit)) return false;
    most -= taken;
  }
  return true;
}

}  // namespace regprof::v8
