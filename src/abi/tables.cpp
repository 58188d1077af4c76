#include <elf.h>

#include <array>
#include <initializer_list>

#include "abi/abi.h"

namespace regprof {
namespace {

constexpr std::uint64_t register_bits(std::initializer_list<Register> registers) {
  std::uint64_t bits = 0;
  for (const Register reg : registers) bits |= std::uint64_t{1} << reg;
  return bits;
}

// clang-format off
constexpr auto kX86_64Registers = std::to_array<RegisterInfo>({
    {"ax", 0, "rax"}, {"dx", 3, "rdx"}, {"cx", 2, "rcx"}, {"bx", 1, "rbx"},
    {"si", 4, "rsi"}, {"di", 5, "rdi"}, {"bp", 6, "rbp"}, {"sp", 7, "rsp"},
    {"r8", 16}, {"r9", 17}, {"r10", 18}, {"r11", 19}, {"r12", 20}, {"r13", 21}, {"r14", 22}, {"r15", 23},
    {"ip", 8, "rip"}, {"flags", 9, "rflags"}, {"cs", 10}, {"ss", 11}});

// Only a 32-bit kernel grants ds, es, fs and gs.
constexpr auto kX86_32Registers = std::to_array<RegisterInfo>({
    {"ax", 0, "eax"}, {"cx", 2, "ecx"}, {"dx", 3, "edx"}, {"bx", 1, "ebx"},
    {"sp", 7, "esp"}, {"bp", 6, "ebp"}, {"si", 4, "esi"}, {"di", 5, "edi"},
    {"ip", 8, "eip"}, {"flags", 9, "eflags"}, {"cs", 10}, {"ss", 11}, {"ds", 12}, {"es", 13}, {"fs", 14}, {"gs", 15}});

constexpr auto kArm64Registers = std::to_array<RegisterInfo>({
    {"x0", 0},   {"x1", 1},   {"x2", 2},   {"x3", 3},   {"x4", 4},   {"x5", 5},   {"x6", 6},   {"x7", 7},
    {"x8", 8},   {"x9", 9},   {"x10", 10}, {"x11", 11}, {"x12", 12}, {"x13", 13}, {"x14", 14}, {"x15", 15},
    {"x16", 16}, {"x17", 17}, {"x18", 18}, {"x19", 19}, {"x20", 20}, {"x21", 21}, {"x22", 22}, {"x23", 23},
    {"x24", 24}, {"x25", 25}, {"x26", 26}, {"x27", 27}, {"x28", 28}, {"x29", 29, "fp"}, {"lr", 30, "x30"}, {"sp", 31},
    {"pc", 32},  {"vg", 46}});

constexpr auto kArm32Registers = std::to_array<RegisterInfo>({
    {"r0", 0}, {"r1", 1}, {"r2", 2}, {"r3", 3}, {"r4", 4}, {"r5", 5}, {"r6", 6}, {"r7", 7},
    {"r8", 8}, {"r9", 9, "sb"}, {"r10", 10, "sl"}, {"r11", 11, "fp"}, {"r12", 12, "ip"},
    {"sp", 13, "r13"}, {"lr", 14, "r14"}, {"pc", 15, "r15"}});
// clang-format on

static_assert(kArm64Registers.size() == kMaxRegisters);

constexpr std::array<Register, 6> kX86_64Arguments{5, 4, 1, 2, 8, 9};
constexpr std::array<Register, 8> kArm64Arguments{0, 1, 2, 3, 4, 5, 6, 7};
constexpr std::array<Register, 4> kArm32Arguments{0, 1, 2, 3};

constexpr std::array kAbis{
    AbiInfo{.abi = Abi::x86_64,
            .pointer_bytes = 8,
            .elf_machine = EM_X86_64,
            .registers = kX86_64Registers,
            .pc = 16,
            .sp = 7,
            .frame_pointer = 6,
            .link_register = std::nullopt,
            .callee_saved = register_bits({3, 6, 12, 13, 14, 15}),
            .argument_registers = kX86_64Arguments,
            .stack_arguments_offset = 8},
    AbiInfo{.abi = Abi::x86_32,
            .pointer_bytes = 4,
            .elf_machine = EM_386,
            .registers = kX86_32Registers,
            .pc = 8,
            .sp = 4,
            .frame_pointer = 5,
            .link_register = std::nullopt,
            .callee_saved = register_bits({3, 5, 6, 7}),
            .argument_registers = {},
            .stack_arguments_offset = 4},
    AbiInfo{.abi = Abi::arm64,
            .pointer_bytes = 8,
            .elf_machine = EM_AARCH64,
            .registers = kArm64Registers,
            .pc = 32,
            .sp = 31,
            .frame_pointer = 29,
            .link_register = 30,
            .callee_saved = register_bits({19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29}),
            .argument_registers = kArm64Arguments,
            .stack_arguments_offset = 0},
    AbiInfo{.abi = Abi::arm32,
            .pointer_bytes = 4,
            .elf_machine = EM_ARM,
            .registers = kArm32Registers,
            .pc = 15,
            .sp = 13,
            .frame_pointer = 11,
            .link_register = 14,
            .callee_saved = register_bits({4, 5, 6, 7, 8, 9, 10, 11}),
            .argument_registers = kArm32Arguments,
            .stack_arguments_offset = 0},
};

static_assert(kAbis.size() == kAbiNames.size());

}  // namespace

const AbiInfo& abi_info(Abi abi) { return kAbis.at(static_cast<std::size_t>(abi)); }

std::optional<Abi> abi_of_elf_machine(std::uint16_t elf_machine) {
  for (const AbiInfo& info : kAbis) {
    if (info.elf_machine == elf_machine) return info.abi;
  }
  return std::nullopt;
}

}  // namespace regprof
