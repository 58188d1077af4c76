#include "capture/variables/command_files.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/byte_reader.h"
#include "base/text/text.h"
#include "elf/elf_symbols.h"
#include "elf/symbol_table.h"

namespace regprof {
namespace {

/// It is the same module as when a process maps the file, so what is learnt of it now serves then.
const Module* module_at(const std::string& path, ModuleStore& store) {
  std::error_code ignored;
  const std::string real = std::filesystem::canonical(path, ignored);
  struct stat status{};
  if (stat(real.c_str(), &status) != 0) return nullptr;
  const auto self = static_cast<std::uint32_t>(getpid());
  const Module& module = store.module_for({.pid = self,
                                           .tid = self,
                                           .path = real,
                                           .device_major = major(status.st_dev),
                                           .device_minor = minor(status.st_dev),
                                           .inode = status.st_ino});
  return module.elf() != nullptr ? &module : nullptr;
}

/// What `ldd` prints.
std::string list_libraries(std::string linker, std::string program) {
  const FileDescriptor output(memfd_create("regprof-libraries", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  if (!output || posix_spawn_file_actions_init(&actions) != 0) return {};
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::string option = "--list";
  const std::array<char*, 4> arguments{linker.data(), option.data(), program.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawn(&child, linker.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  while (error == 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return read_file(fmt::format("/proc/self/fd/{}", output.get())).value_or("");
}

bool can_load_more(const Module& program) {
  const auto loads = [](std::string_view name) {
    return name.starts_with("execv") || name.starts_with("execl") || name.starts_with("posix_spawn") ||
           name == "dlopen" || name == "system" || name == "popen" || name == "syscall.forkExec" ||
           name == "syscall.Exec";
  };
  const ElfSymbols imports(*program.elf(), SHT_DYNSYM);
  for (std::size_t i = 0; i < imports.size(); ++i) {
    if (loads(imports.name_of(imports[i]))) return true;
  }
  return program.symbols().all().empty() || std::ranges::any_of(program.symbols().all(), loads, &Symbol::name);
}

}  // namespace

std::string path_of_command(const std::string& command) {
  if (command.find('/') != std::string::npos) return command;
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "/bin:/usr/bin", ':')) {
    const std::string path = fmt::format("{}/{}", folder, command);
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

CommandFiles find_command_files(const std::string& command, bool may_run_linker, ModuleStore& store) {
  const Module* program = module_at(path_of_command(command), store);
  if (program == nullptr) return {};
  CommandFiles files{{program}, can_load_more(*program) || !may_run_linker};
  const std::optional<ElfRegion> linker = may_run_linker ? program->elf()->segment(PT_INTERP) : std::nullopt;
  if (!linker) return files;
  const std::string listing = list_libraries(std::string(ByteReader(linker->bytes).c_string()), program->path());
  // A line is "name => path (address)", or "path (address)".
  for (std::string_view line : lines_of(listing)) {
    line = line.substr(0, line.rfind(" (0x"));
    if (const std::size_t arrow = line.find(" => "); arrow != std::string_view::npos) line.remove_prefix(arrow + 4);
    if (const Module* library =
            line.find('/') != std::string_view::npos ? module_at(std::string(line), store) : nullptr)
      files.modules.push_back(library);
  }
  return files;
}

}  // namespace regprof
