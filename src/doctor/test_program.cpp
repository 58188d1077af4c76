#include "doctor/test_program.h"

#include <elf.h>

#include "doctor/assembler.h"

namespace regprof::doctor {
namespace {

// All of a test program fits one page, so its stack is in memory whenever its code runs. A sample cannot fault it in.
constexpr std::uint64_t kStackOffset = 0x100;
constexpr std::uint64_t kCodeOffset = 0x140;
constexpr std::uint64_t kCodeAddress = kProgramBase + kCodeOffset;
static_assert(kStackOffset + PlantedProgram::kStack.size() <= kCodeOffset);

template <class Header, class Segment>
void write_elf_headers(const AbiInfo& info, std::size_t file_bytes, ByteWriter& out) {
  const unsigned char elf_class = info.pointer_bytes == 8 ? ELFCLASS64 : ELFCLASS32;
  const Header header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, elf_class, ELFDATA2LSB, EV_CURRENT},
                      .e_type = ET_EXEC,
                      .e_machine = info.elf_machine,
                      .e_version = EV_CURRENT,
                      .e_entry = kCodeAddress,
                      .e_phoff = sizeof(Header),
                      .e_flags = info.abi == Abi::arm32 ? EF_ARM_EABI_VER5 : 0U,
                      .e_ehsize = sizeof(Header),
                      .e_phentsize = sizeof(Segment),
                      .e_phnum = 2};
  std::array<Segment, 2> segments{};
  auto& [load, stack] = segments;
  load.p_type = PT_LOAD;
  load.p_flags = PF_R | PF_X;
  load.p_vaddr = kProgramBase;
  load.p_memsz = load.p_filesz = static_cast<std::uint32_t>(file_bytes);
  load.p_align = 0x10000;
  // Without it a 32-bit program gets an executable stack, which the kernel logs and security modules refuse.
  stack.p_type = PT_GNU_STACK;
  stack.p_flags = PF_R | PF_W;
  out.bytes(std::as_bytes(std::span(&header, 1)));
  out.bytes(std::as_bytes(std::span(segments)));
}

TestProgram link_program(Abi abi, const ByteBuffer& code) {
  TestProgram program{abi};
  ByteWriter out(program.image);
  const AbiInfo& info = abi_info(abi);
  if (info.pointer_bytes == 8) {
    write_elf_headers<Elf64_Ehdr, Elf64_Phdr>(info, kCodeOffset + code.size(), out);
  } else {
    write_elf_headers<Elf32_Ehdr, Elf32_Phdr>(info, kCodeOffset + code.size(), out);
  }
  out.pad_to(kStackOffset);
  out.bytes(bytes_of(PlantedProgram::kStack));
  out.pad_to(kCodeOffset);
  out.bytes(code);
  return program;
}

}  // namespace

PlantedProgram planted_program(Abi abi) {
  ByteBuffer code;
  Assembler assembler(abi, code, kCodeAddress);
  RegisterSet registers(abi);
  const std::vector<std::string> names = assembler.register_names();
  // Downwards, because arm64's sp, which is last, goes through the first.
  for (auto number = static_cast<unsigned>(names.size()); number-- > 0;) {
    const std::uint64_t mark = 0xb1b1b100'a0a0a000 + number * std::uint64_t{0x1'00000001};
    const std::uint64_t value = names[number] == "sp" ? kProgramBase + kStackOffset : mark;
    assembler.set(number, value);
    registers.set(registers.info().require_register(names[number]), value);
  }
  const std::uint64_t entry = assembler.here();
  assembler.nop();
  const std::uint64_t final_loop = assembler.here();
  assembler.jump(final_loop);
  return {link_program(abi, code), registers, entry, final_loop};
}

CountingProgram counting_program(Abi abi) {
  ByteBuffer code;
  Assembler assembler(abi, code, kCodeAddress);
  for (std::uint16_t step = 0; step != CountingProgram::kSteps; ++step) assembler.set_small(0, step);
  const std::uint64_t step_bytes = code.size() / CountingProgram::kSteps;
  assembler.jump(kCodeAddress);
  return {link_program(abi, code), kCodeAddress, step_bytes};
}

bool CountingProgram::is_consistent(const RegisterSet& registers) const {
  const auto pc = registers.pc();
  const auto written = registers.get(0);
  if (!pc || !written || !holds(*pc)) return false;
  const std::uint64_t step = (*pc - first_step) / step_bytes;
  return *written == step || *written == (step + kSteps - 1) % kSteps;
}

TestProgram system_call_program(Abi abi) {
  ByteBuffer code;
  Assembler assembler(abi, code, kCodeAddress);
  assembler.call_getppid();
  assembler.jump(kCodeAddress);
  return link_program(abi, code);
}

}  // namespace regprof::doctor
