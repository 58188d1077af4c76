#include "abi/register_view.h"

#include <string>

#include "base/text/text.h"

namespace regprof {
namespace {

std::optional<RegisterView> part_of_register(const AbiInfo& abi, const std::string& whole, std::uint8_t bits,
                                             std::uint8_t shift = 0) {
  const auto reg = abi.find_register(whole);
  if (!reg) return std::nullopt;
  return RegisterView{*reg, bits, shift};
}

std::optional<RegisterView> find_x86_part(const AbiInfo& abi, const std::string& name) {
  const std::string stem = name.substr(0, name.size() - 1);
  const char suffix = name.back();
  if (name[1] >= '0' && name[1] <= '9') {
    if (suffix == 'd') return part_of_register(abi, stem, 32);
    if (suffix == 'w') return part_of_register(abi, stem, 16);
    return suffix == 'b' ? part_of_register(abi, stem, 8) : std::nullopt;
  }
  if (name[0] == 'e') return part_of_register(abi, 'r' + name.substr(1), 32);
  if (name.size() == 2 && (suffix == 'l' || suffix == 'h')) {
    return part_of_register(abi, stem + 'x', 8, suffix == 'h' ? 8 : 0);
  }
  const bool is_low_byte = name == "sil" || name == "dil" || name == "bpl" || name == "spl";
  return is_low_byte && abi.abi == Abi::x86_64 ? part_of_register(abi, stem, 8) : std::nullopt;
}

}  // namespace

std::optional<RegisterView> find_register_view(Abi abi, std::string_view name) {
  const AbiInfo& info = abi_info(abi);
  const std::string lower = lower_case(name);
  if (const auto whole = part_of_register(info, lower, static_cast<std::uint8_t>(8 * info.pointer_bytes))) return whole;
  if (lower.size() < 2) return std::nullopt;
  if (abi == Abi::x86_64 || abi == Abi::x86_32) return find_x86_part(info, lower);
  if (abi == Abi::arm64 && lower[0] == 'w') {
    return part_of_register(info, lower == "wsp" ? "sp" : 'x' + lower.substr(1), 32);
  }
  return std::nullopt;
}

}  // namespace regprof
