#include "doctor/assembler.h"

namespace regprof::doctor {
namespace {

constexpr unsigned kArm64Sp = 31;

std::uint16_t quarter(std::uint64_t value, unsigned index) { return static_cast<std::uint16_t>(value >> 16 * index); }

std::uint32_t arm32_immediate(unsigned reg, std::uint32_t half) {
  return half >> 12 << 16 | reg << 12 | (half & 0xfff);
}

}  // namespace

std::vector<std::string> Assembler::register_names() const {
  std::vector<std::string> names;
  const auto number_up_to = [&](const std::string& prefix, std::size_t count) {
    while (names.size() < count) names.push_back(prefix + std::to_string(names.size()));
  };
  if (is_x86()) {
    names = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};
    if (abi_ == Abi::x86_64) number_up_to("r", 16);
  } else if (abi_ == Abi::arm64) {
    number_up_to("x", 30);
    names.insert(names.end(), {"lr", "sp"});
  } else {
    number_up_to("r", 13);
    names.insert(names.end(), {"sp", "lr"});
  }
  return names;
}

void Assembler::set(unsigned reg, std::uint64_t value) {
  switch (abi_) {
    case Abi::x86_64:  // movabs
      out_.u8(static_cast<std::uint8_t>(0x48 | reg >> 3));
      out_.u8(static_cast<std::uint8_t>(0xb8 | (reg & 7)));
      return out_.u64(value);
    case Abi::x86_32:  // mov
      out_.u8(static_cast<std::uint8_t>(0xb8 | reg));
      return out_.u32(static_cast<std::uint32_t>(value));
    case Abi::arm64:
      if (reg == kArm64Sp) {
        set(0, value);
        return out_.u32(0x9100001f);  // mov sp, x0
      }
      set_small(reg, quarter(value, 0));
      for (unsigned index = 1; index < 4; ++index) {
        out_.u32(0xf2800000 | index << 21 | std::uint32_t{quarter(value, index)} << 5 | reg);  // movk
      }
      return;
    case Abi::arm32:
      set_small(reg, quarter(value, 0));
      return out_.u32(0xe3400000 | arm32_immediate(reg, quarter(value, 1)));  // movt
  }
}

void Assembler::set_small(unsigned reg, std::uint16_t value) {
  if (abi_ == Abi::arm64) return out_.u32(0xd2800000 | std::uint32_t{value} << 5 | reg);  // movz
  if (abi_ == Abi::arm32) return out_.u32(0xe3000000 | arm32_immediate(reg, value));      // movw
  if (reg >= 8) out_.u8(0x41);
  out_.u8(static_cast<std::uint8_t>(0xb8 | (reg & 7)));
  out_.u32(value);
}

void Assembler::nop() {
  if (is_x86()) return out_.u8(0x90);
  out_.u32(abi_ == Abi::arm64 ? 0xd503201f : 0xe320f000);
}

void Assembler::jump(std::uint64_t target) {
  const auto distance = static_cast<std::uint32_t>(target - here());
  if (abi_ == Abi::arm64) return out_.u32(0x14000000 | (distance >> 2 & 0x3ffffff));
  if (abi_ == Abi::arm32) return out_.u32(0xea000000 | ((distance - 8) >> 2 & 0xffffff));
  out_.u8(0xe9);
  out_.u32(distance - 5);
}

void Assembler::call_getppid() {
  switch (abi_) {
    case Abi::x86_64: set_small(0, 110); return out_.u16(0x050f);     // syscall
    case Abi::x86_32: set_small(0, 64); return out_.u16(0x80cd);      // int $0x80
    case Abi::arm64: set_small(8, 173); return out_.u32(0xd4000001);  // svc
    case Abi::arm32: set_small(7, 64); return out_.u32(0xef000000);   // svc
  }
}

}  // namespace regprof::doctor
