#include "runtimes/dotnet/dotnet.h"

#include <elf.h>

#include "elf/elf_symbols.h"
#include "runtimes/dotnet/coreclr.h"
#include "runtimes/dotnet/own_code.h"

namespace regprof::dotnet {
namespace {

class DotnetRuntime final : public Runtime {
 public:
  /// libcoreclr.so, or a single-file program that has it linked in.
  [[nodiscard]] std::optional<VmFile> find_vm(const ElfFile& elf) const override {
    // Both export little, which spares the search in large libraries.
    constexpr std::size_t kMostSymbols = 2000;
    const ElfSymbols symbols(elf, SHT_DYNSYM);
    if (symbols.size() > kMostSymbols) return std::nullopt;
    bool has_debugger_table = false;
    std::optional<ElfAddress> code;
    for (std::size_t index = 0; index < symbols.size(); ++index) {
      const ElfSymbol symbol = symbols[index];
      const std::string_view name = symbol.section != SHN_UNDEF ? symbols.name_of(symbol) : "";
      has_debugger_table |= name == "g_dacTable";
      if (name == "MetaDataGetDispenser") code = ElfAddress{symbol.value};
    }
    if (!has_debugger_table || !code) return std::nullopt;
    // A short program must be asked for its methods before it ends.
    return VmFile{.name = ".NET", .code = *code, .reading_delay = std::chrono::milliseconds(20), .needs_memory = false};
  }

  [[nodiscard]] std::unique_ptr<VirtualMachine> attach_vm(const VmProcess& process) const override {
    return attach_coreclr(process);
  }

  [[nodiscard]] bool marks_module(std::string_view path, std::string_view /*function*/) const override {
    return path.ends_with("/libcoreclr.so");
  }

  [[nodiscard]] std::optional<RuntimeAdvice> explain_stand_in(std::string_view function) const override {
    if (function != kUnnamedMethod) return std::nullopt;
    return RuntimeAdvice{.summary = "Some .NET methods have no names, so these stacks can also lack callers.",
                         .remedy =
                             "Follow the warning that `record` gave. For most causes: start the program with "
                             "DOTNET_PerfMapEnabled=3. Without a warning they were freed too soon, and nothing helps.",
                         .needs_new_recording = true};
  }

  [[nodiscard]] std::optional<RuntimeAdvice> advise(CodeFault fault) const override {
    if (fault != CodeFault::no_jit_names) return std::nullopt;
    return RuntimeAdvice{.remedy =
                             "Run the program with DOTNET_PerfMapEnabled=1. Precompiled code is in no map: "
                             "DOTNET_ReadyToRun=0 has it compiled anew, and named, but slows the start.",
                         .needs_new_recording = true};
  }
};

}  // namespace

const Runtime& runtime() {
  static const DotnetRuntime dotnet;
  return dotnet;
}

}  // namespace regprof::dotnet
