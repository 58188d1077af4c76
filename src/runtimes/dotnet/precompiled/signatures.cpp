#include "runtimes/dotnet/precompiled/signatures.h"

namespace regprof::dotnet {
namespace {

/// CorElementType, with the runtime's own additions.
enum class Element : std::uint8_t {
  pointer = 0x0f,
  by_ref = 0x10,
  value_type = 0x11,
  class_type = 0x12,
  type_parameter = 0x13,
  array = 0x14,
  generic_instance = 0x15,
  function_pointer = 0x1b,
  vector = 0x1d,
  method_parameter = 0x1e,
  required_modifier = 0x1f,
  optional_modifier = 0x20,
  native_value_type = 0x3d,
  canonical = 0x3e,
  in_other_module = 0x3f,
  pinned = 0x45,
};

/// ECMA-335, II.23.2.
std::uint32_t read_compressed(ByteReader& in) {
  const std::uint32_t first = in.u8();
  if (first < 0x80) return first;
  std::uint32_t value = first & 0x3f;
  for (int more = first < 0xc0 ? 1 : 3; more > 0; --more) value = value << 8 | in.u8();
  return value & 0x1fffffff;
}

MethodSignature::Type read_type(ByteReader& in, std::uint32_t module, unsigned depth);

void skip_types(ByteReader& in, std::uint32_t count, unsigned depth) {
  for (; count > 0 && in.ok(); --count) read_type(in, 0, depth);
}

void skip_array_shape(ByteReader& in) {
  if (read_compressed(in) == 0) return;
  // The sizes, and the lower bounds.
  for (int list = 0; list < 2; ++list) {
    for (std::uint32_t count = read_compressed(in); count > 0 && in.ok(); --count) read_compressed(in);
  }
}

MethodSignature::Type read_type(ByteReader& in, std::uint32_t module, unsigned depth) {
  constexpr unsigned kDeepestType = 64;
  constexpr std::uint8_t kLastPrimitive = 0x1c;
  constexpr std::uint8_t kIsGenericCall = 0x10;
  if (++depth > kDeepestType) in.fail();
  const std::uint8_t byte = in.u8();
  switch (static_cast<Element>(byte)) {
    case Element::value_type:
    case Element::class_type: return {module, read_compressed(in)};
    case Element::in_other_module: {
      const std::uint32_t other = read_compressed(in);
      return read_type(in, other, depth);
    }
    case Element::generic_instance: {
      const MethodSignature::Type generic = read_type(in, module, depth);
      skip_types(in, read_compressed(in), depth);
      return generic;
    }
    case Element::required_modifier:
    case Element::optional_modifier: read_compressed(in); [[fallthrough]];
    case Element::pointer:
    case Element::by_ref:
    case Element::vector:
    case Element::native_value_type:
    case Element::pinned: skip_types(in, 1, depth); break;
    case Element::array:
      skip_types(in, 1, depth);
      skip_array_shape(in);
      break;
    case Element::function_pointer:
      if ((in.u8() & kIsGenericCall) != 0) read_compressed(in);
      skip_types(in, read_compressed(in) + 1, depth);
      break;
    case Element::type_parameter:
    case Element::method_parameter: read_compressed(in); break;
    case Element::canonical: break;
    default:
      if (byte == 0 || byte > kLastPrimitive) in.fail();
  }
  return {module};
}

}  // namespace

std::optional<MethodSignature> read_method_signature(ByteReader& in) {
  constexpr std::uint32_t kHasTypeArguments = 0x04;
  constexpr std::uint32_t kIsSlot = 0x08;
  constexpr std::uint32_t kIsMemberRef = 0x10;
  constexpr std::uint32_t kIsConstrained = 0x20;
  constexpr std::uint32_t kHasOwnerType = 0x40;
  constexpr std::uint32_t kHasModule = 0x80;
  const std::uint32_t flags = read_compressed(in);
  const auto has = [flags](std::uint32_t flag) { return (flags & flag) != 0; };
  MethodSignature signature{.is_member_ref = has(kIsMemberRef)};
  if (has(kHasModule)) signature.module = read_compressed(in);
  if (has(kHasOwnerType)) signature.owner = read_type(in, signature.module, 0);
  if (!has(kHasModule)) signature.module = signature.owner.module;
  signature.row = read_compressed(in);
  if (has(kHasTypeArguments)) skip_types(in, read_compressed(in), 0);
  if (has(kIsConstrained)) skip_types(in, 1, 0);
  return in.ok() && !has(kIsSlot) ? std::optional(signature) : std::nullopt;
}

}  // namespace regprof::dotnet
