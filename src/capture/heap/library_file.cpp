#include "capture/heap/library_file.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <vector>

#include "base/os/file.h"
#include "base/text/text.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::string_view kHeapLibraryName = "libregprof-heap.so";

/// What glibc's dynamic linker puts for $PLATFORM. musl's leaves the word as it is.
#if defined(__aarch64__)
constexpr auto kOwnPlatforms = std::to_array<std::string_view>({"$PLATFORM", "aarch64"});
constexpr auto kNarrowPlatforms = std::to_array<std::string_view>({"v7l", "v8l"});
constexpr std::uint16_t kNarrowMachine = EM_ARM;
constexpr std::uint32_t kNarrowFlags = EF_ARM_EABI_VER5;
#else
constexpr auto kOwnPlatforms = std::to_array<std::string_view>({"$PLATFORM", "x86_64", "haswell", "xeon_phi"});
constexpr auto kNarrowPlatforms = std::to_array<std::string_view>({"i586", "i686"});
constexpr std::uint16_t kNarrowMachine = EM_386;
constexpr std::uint32_t kNarrowFlags = 0;
#endif

/// A 32-bit library without a single symbol.
struct EmptyLibrary {
  Elf32_Ehdr header;
  std::array<Elf32_Phdr, 3> segments;
  std::array<Elf32_Dyn, 3> dynamic;
  Elf32_Sym null_symbol;
};

constexpr EmptyLibrary kEmptyLibrary{
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
               .e_type = ET_DYN,
               .e_machine = kNarrowMachine,
               .e_version = EV_CURRENT,
               .e_phoff = offsetof(EmptyLibrary, segments),
               .e_flags = kNarrowFlags,
               .e_ehsize = sizeof(Elf32_Ehdr),
               .e_phentsize = sizeof(Elf32_Phdr),
               .e_phnum = 3},
    .segments = {{{.p_type = PT_LOAD,
                   .p_filesz = sizeof(EmptyLibrary),
                   .p_memsz = sizeof(EmptyLibrary),
                   .p_flags = PF_R | PF_W,
                   .p_align = 1 << 16},
                  {.p_type = PT_DYNAMIC,
                   .p_offset = offsetof(EmptyLibrary, dynamic),
                   .p_vaddr = offsetof(EmptyLibrary, dynamic),
                   .p_filesz = sizeof(EmptyLibrary::dynamic),
                   .p_memsz = sizeof(EmptyLibrary::dynamic),
                   .p_flags = PF_R | PF_W},
                  {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}}},
    .dynamic = {{{DT_SYMTAB, {offsetof(EmptyLibrary, null_symbol)}},
                 {DT_STRTAB, {offsetof(EmptyLibrary, null_symbol)}},
                 {DT_NULL, {0}}}}};

/// Those that no other user could fill with code, once a cleaner has emptied them, come first.
std::vector<std::string> heap_library_folders() {
  std::vector<std::string> folders;
  const auto add_under = [&](const char* variable, std::string_view rest) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value == '/') folders.push_back(value + std::string(rest));
  };
  if (geteuid() == 0) {
    folders.emplace_back("/var/cache/regprof");
  } else {
    add_under("XDG_CACHE_HOME", "/regprof");
    add_under("HOME", "/.cache/regprof");
  }
  const std::string own = fmt::format("/regprof-{}", geteuid());
  add_under("TMPDIR", own);
  for (const char* shared : {"/var/tmp", "/tmp", "/dev/shm"}) folders.push_back(shared + own);
  // These end an entry of LD_PRELOAD, or have a meaning in it.
  std::erase_if(folders, [](const std::string& path) { return path.find_first_of(" :$") != std::string::npos; });
  return folders;
}

/// True if it is ours alone to write. All may read it, since the target can change its user.
bool make_own_folder(const std::string& path) {
  if (mkdir(path.c_str(), 0755) == 0) chmod(path.c_str(), 0755);
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Another recorder may do the same at this moment, and a process may have the file mapped.
bool put_library(const std::string& folder, Bytes image) {
  if (!make_own_folder(folder)) return false;
  const std::string path = fmt::format("{}/{}", folder, kHeapLibraryName);
  if (read_file(path) == text_of(image)) return true;
  std::string draft = path + ".XXXXXX";
  const FileDescriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return false;
  if (write_all(file.get(), image) && fchmod(file.get(), 0644) == 0 && rename(draft.c_str(), path.c_str()) == 0)
    return true;
  unlink(draft.c_str());
  return false;
}

bool put_libraries(const std::string& folder) {
  const auto put_all = [&](const auto& platforms, Bytes image) {
    return std::ranges::all_of(platforms, [&](std::string_view platform) {
      return put_library(fmt::format("{}/{}", folder, platform), image);
    });
  };
  return put_library(folder, heap_library_image()) && put_all(kOwnPlatforms, heap_library_image()) &&
         put_all(kNarrowPlatforms, std::as_bytes(std::span(&kEmptyLibrary, 1)));
}

}  // namespace

Bytes heap_library_image() {
  alignas(8) static constexpr unsigned char kImage[] = {
  // NOLINT(modernize-avoid-c-arrays)
#include "heap_library.inc"
  };
  return sizeof kImage > 1 ? std::as_bytes(std::span(kImage)) : Bytes{};
}

HeapLibraryFile install_heap_library() {
  if (heap_library_image().empty()) throw Error("--heap works on x86-64 and arm64 only", "Record without it.");
  const std::vector<std::string> candidates = heap_library_folders();
  for (const std::string& parent : candidates) {
    mkdir(parent.substr(0, parent.rfind('/')).c_str(), 0700);
    struct statvfs mount{};
    if (!make_own_folder(parent) || statvfs(parent.c_str(), &mount) != 0 || (mount.f_flag & ST_NOEXEC) != 0) continue;
    const std::string folder =
        fmt::format("{}/heap-{:016x}", parent, std::hash<std::string_view>{}(text_of(heap_library_image())));
    if (!put_libraries(folder)) continue;
    return {fmt::format("{}/{}", folder, kHeapLibraryName), fmt::format("{}/$PLATFORM/{}", folder, kHeapLibraryName)};
  }
  const std::vector<std::string_view> tried(candidates.begin(), candidates.end());
  throw Error("--heap cannot write its library to any of " + join(tried, ", "),
              "Set TMPDIR to a folder that you can write, on a file system that allows programs.");
}

}  // namespace regprof
