#include "binary/find/vdso.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "abi/abi.h"
#include "base/byte_writer.h"
#include "binary/find/live_files.h"

namespace regprof {
namespace {

constexpr std::size_t kLargestVdso = std::size_t{256} << 10;

// Two programs that find AT_SYSINFO_EHDR in their auxiliary vector and write the memory there to standard output.
// They are started with one argument and no environment, which puts the vector 16 bytes above sp.
constexpr std::array<std::uint8_t, 35> kI386VdsoDumper{
    0x8d, 0x74, 0x24, 0x10,        //       lea 16(%esp), %esi
    0xad, 0x93, 0xad,              // next: lodsl; xchg %eax, %ebx; lodsl
    0x85, 0xdb, 0x74, 0x13,        //       test %ebx, %ebx; jz done
    0x83, 0xfb, 0x21, 0x75, 0xf4,  //       cmp $AT_SYSINFO_EHDR, %ebx; jne next
    0x91, 0x6a, 0x01, 0x5b,        //       xchg %eax, %ecx; push $1; pop %ebx
    0xba, 0x00, 0x00, 0x01, 0x00,  //       mov $0x10000, %edx
    0x6a, 0x04, 0x58, 0xcd, 0x80,  //       push $SYS_write; pop %eax; int $0x80
    0x6a, 0x01, 0x58, 0xcd, 0x80,  // done: push $SYS_exit; pop %eax; int $0x80
};
constexpr std::array<std::uint32_t, 12> kArm32VdsoDumper{
    0xe28d4010,              //       add r4, sp, #16
    0xe8b40003,              // next: ldm r4!, {r0, r1}
    0xe3500000, 0x0a000005,  //       cmp r0, #0; beq done
    0xe3500021, 0x1afffffa,  //       cmp r0, #AT_SYSINFO_EHDR; bne next
    0xe3a00001, 0xe3a02801,  //       mov r0, #1; mov r2, #0x10000
    0xe3a07004, 0xef000000,  //       mov r7, #SYS_write; svc 0
    0xe3a07001, 0xef000000,  // done: mov r7, #SYS_exit; svc 0
};

ByteBuffer vdso_dumper_program(Abi abi) {
  constexpr std::uint32_t kBase = 0x100000;
  constexpr std::uint32_t kHeadersSize = sizeof(Elf32_Ehdr) + sizeof(Elf32_Phdr);
  const Bytes code = abi == Abi::arm32 ? Bytes(std::as_bytes(std::span(kArm32VdsoDumper)))
                                       : Bytes(std::as_bytes(std::span(kI386VdsoDumper)));
  const auto size = static_cast<std::uint32_t>(kHeadersSize + code.size());
  const Elf32_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
                          .e_type = ET_EXEC,
                          .e_machine = abi_info(abi).elf_machine,
                          .e_version = EV_CURRENT,
                          .e_entry = kBase + kHeadersSize,
                          .e_phoff = sizeof(Elf32_Ehdr),
                          .e_flags = abi == Abi::arm32 ? EF_ARM_EABI_VER5 : 0U,
                          .e_ehsize = sizeof(Elf32_Ehdr),
                          .e_phentsize = sizeof(Elf32_Phdr),
                          .e_phnum = 1};
  const Elf32_Phdr segment{
      .p_type = PT_LOAD, .p_vaddr = kBase, .p_filesz = size, .p_memsz = size, .p_flags = PF_R | PF_X};
  ByteBuffer program;
  ByteWriter writer(program);
  writer.bytes(std::as_bytes(std::span(&header, 1)));
  writer.bytes(std::as_bytes(std::span(&segment, 1)));
  writer.bytes(code);
  return program;
}

ByteBuffer read_vdso_bytes(const FileDescriptor& file, std::uint64_t offset, std::uint64_t size) {
  ByteBuffer image(std::min<std::uint64_t>(size, kLargestVdso));
  const ssize_t count = pread(file.get(), image.data(), image.size(), static_cast<off_t>(offset));
  image.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return image;
}

/// The kernel shows its 32-bit vDSO only to 32-bit tasks, so this runs one.
ByteBuffer dump_compat_vdso() {
  const std::optional<Abi> kernel = running_kernel_abi();
  FileDescriptor draft(memfd_create("regprof-vdso", MFD_CLOEXEC));
  const FileDescriptor output(memfd_create("regprof-vdso", MFD_CLOEXEC));
  if (!kernel || !output || !write_all(draft.get(), vdso_dumper_program(compat_abi(*kernel)))) return {};
  const FileDescriptor program = open_regular_file(fmt::format("/proc/self/fd/{}", draft.get()));
  draft = {};  // A file that is open for writing cannot be run.

  posix_spawn_file_actions_t actions;
  if (!program || posix_spawn_file_actions_init(&actions) != 0) return {};
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  std::string path = fmt::format("/proc/self/fd/{}", program.get());
  const std::array<char*, 2> arguments{path.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawn(&child, path.c_str(), &actions, nullptr, arguments.data(), &arguments.back());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {};
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return read_vdso_bytes(output, 0, kLargestVdso);
}

ByteBuffer copy_own_vdso() {
  const auto* image = reinterpret_cast<const std::byte*>(getauxval(AT_SYSINFO_EHDR));
  if (image == nullptr) return {};
  std::conditional_t<sizeof(void*) == 8, Elf64_Ehdr, Elf32_Ehdr> header;
  std::memcpy(&header, image, sizeof header);
  return {image, image + header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize};
}

}  // namespace

std::unique_ptr<ElfFile> running_vdso(bool is_64_bit) {
  if (is_64_bit == (sizeof(void*) == 8)) return ElfFile::from_image(copy_own_vdso(), "[vdso]");
  return is_64_bit ? nullptr : ElfFile::from_image(dump_compat_vdso(), "[vdso]");
}

std::unique_ptr<ElfFile> vdso_of_task(std::uint32_t pid, Range<Address> mapping) {
  const FileDescriptor memory(open((live_task_folder(pid) + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
  return ElfFile::from_image(read_vdso_bytes(memory, mapping.start.value, mapping.size()), "[vdso]");
}

}  // namespace regprof
