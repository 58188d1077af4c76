#include "runtimes/dotnet/dotnet.h"

namespace regprof::dotnet {
namespace {

class DotnetRuntime final : public Runtime {
 public:
  [[nodiscard]] bool marks_module(std::string_view path, std::string_view /*function*/) const override {
    return path.ends_with("/libcoreclr.so");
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
